package pqgpu_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func TestADeltaTablesFolderGivesItsRowsOrIsRefused(t *testing.T) {
	const a, b = `{"add":{"path":"k=1/a%20b.parquet","deletionVector":null}}`, `{"add":{"path":"k=2/c.parquet"}}`
	const removeB, vectorB = `{"remove":{"path":"k=2/c.parquet"}}`, `{"add":{"path":"k=2/c.parquet","deletionVector":{"storageType":"i"}}}`
	file := arrow.StructOf(nullable("path", stringType), nullable("deletionVector", arrow.StructOf(nullable("storageType", stringType))))
	checkpoint := func(rows ...string) string {
		return string(fromJSON("["+strings.Join(rows, ",")+"]", nullable("add", file), nullable("remove", file), nullable("sidecar", file)))
	}
	const uuid = "0a1b2c3d-0000-4000-8000-000000000000"
	for name, c := range map[string]struct {
		log  map[string]string // a leading digit stands for a version
		want string            // rows, or words of the error
	}{
		"appended to":           {map[string]string{"0.json": a + "\n" + `{"commitInfo":{}}`, "1.json": b, "1.crc": "x"}, "[0,1]"},
		"a write in progress":   {map[string]string{"0.json": a}, "[0]"},
		"removed":               {map[string]string{"0.json": a + b, "1.json": removeB}, "removed the file t/k=2/c.parquet"},
		"restored":              {map[string]string{"0.json": a + b, "1.json": removeB, "2.json": b}, "[0,1]"},
		"removed and vacuumed":  {map[string]string{"0.json": a + b + `{"add":{"path":"x"}}`, "1.json": `{"remove":{"path":"x"}}`}, "[0,1]"},
		"a deletion vector":     {map[string]string{"0.json": a + b, "1.json": vectorB + removeB}, "deleted rows"},
		"a checkpoint":          {map[string]string{"5.checkpoint.parquet": checkpoint(a), "6.json": b}, "[0,1]"},
		"an expired removal":    {map[string]string{"5.checkpoint.parquet": checkpoint(a)}, "[0]"},
		"a checkpoint's vector": {map[string]string{"5.checkpoint.parquet": checkpoint(a, vectorB)}, "deleted rows"},
		"parts of a checkpoint": {map[string]string{
			"1.checkpoint.0000000001.0000000002.parquet": checkpoint(a), "1.checkpoint.0000000002.0000000002.parquet": checkpoint(b),
			"2.json": "", "2.checkpoint.0000000001.0000000002.parquet": checkpoint(a),
		}, "[0,1]"},
		"a sidecar":       {map[string]string{"3.checkpoint." + uuid + ".json": `{"sidecar":{"path":"s.parquet"}}`, "_sidecars/s.parquet": checkpoint(a, removeB)}, "removed"},
		"a shallow clone": {map[string]string{"0.json": a + b + `{"add":{"path":"s3://other/d.parquet"}}`}, "s3://other/d.parquet"},
		"absolute paths":  {map[string]string{"0.json": a + `{"add":{"path":"file:/t/k=2/c.parquet"}}`}, "[0,1]"},
		"a gap":           {map[string]string{"0.json": a, "2.json": b}, "version 1 is missing"},
		"damage":          {map[string]string{"0.json": a[:20]}, "0.json: unexpected EOF"},
		"nothing listed":  {map[string]string{"0.json": `{"commitInfo":{}}`}, "does not list"},
	} {
		objects := map[string][]byte{"t/k=1/a b.parquet": ids(0, 1), "t/k=2/c.parquet": ids(1, 2)}
		for entry, content := range c.log {
			objects["t/_delta_log/"+map[bool]string{true: strings.Repeat("0", 19)}[entry[0] != '_']+entry] = []byte(content)
		}
		rig{T: t, backend: pqgpu.CPU}.run(name, func(t rig) {
			for _, store := range bothStores(objects) {
				paths := all("t", ".", "t*")
				if !strings.Contains(name, "clone") {
					paths = append(paths, "t/k=*")
				}
				for _, path := range paths {
					t.givesOrRefuses(store, path, c.want, "t/ is a Delta table", "t/**/*.parquet")
				}
				if t.gives(t.dataset(store, "t/**/*.parquet"), "[0,1] [1,2]"); name == "removed" {
					t.gives(t.dataset(store, "t/k=1"), "[0] [1]")
					_, err := pqgpu.OpenDataset(t.Context(), store, all("t/k=2/"))
					mentions(t, err, c.want)
				}
			}
		})
	}
}
