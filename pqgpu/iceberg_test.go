package pqgpu_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func TestAnIcebergTablesDataFolderGivesItsRowsOrIsRefused(t *testing.T) {
	const uuid = "0a1b2c3d-0000-4000-8000-000000000000"
	snapshot := func(id, parent int, summary string) string {
		return fmt.Sprintf(`{"snapshot-id":%d,"parent-snapshot-id":%d,"summary":{%s}}`, id, parent, summary)
	}
	metadata := func(current int, snapshots ...string) string {
		return fmt.Sprintf(`{"current-snapshot-id":%d,"snapshots":[%s]}`, current, strings.Join(snapshots, ","))
	}
	first, second := snapshot(1, 0, `"total-data-files":"1"`), snapshot(2, 1, `"total-data-files":"2","total-delete-files":"0"`)
	appended := metadata(2, first, second)
	overwritten := metadata(2, first, snapshot(2, 1, `"total-data-files":"1","deleted-data-files":"1"`))
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	if _, err := zipper.Write([]byte(overwritten)); errors.Join(err, zipper.Close()) != nil {
		t.Fatal("gzip failed")
	}

	const rows, one, removed = "[0,1]", "has 1 data files, where the folder has 2", "snapshot 2 removed files"
	type files = map[string]string
	v1 := func(text string) files { return files{"v1.metadata.json": text} }
	for name, c := range map[string]struct {
		metadata    files
		whole, part string // rows, or words of the error, for all of the folder and for its partitions
	}{
		"appended to":         {v1(appended), rows, rows},
		"overwritten":         {v1(overwritten), one, removed},
		"compressed":          {files{"00001-" + uuid + ".gz.metadata.json": zipped.String()}, one, removed},
		"the highest version": {files{"v9.metadata.json": overwritten, "v10.metadata.json": appended}, rows, rows},
		"expired":             {v1(metadata(2, snapshot(2, 1, `"total-data-files":"2","deleted-data-files":"1"`))), rows, rows},
		"delete files":        {v1(metadata(1, snapshot(1, 0, `"total-data-files":"2","total-delete-files":"1"`))), "delete files", "delete files"},
		"rolled back":         {v1(metadata(1, first, second)), one, "a rollback"},
		"a file elsewhere":    {v1(metadata(1, snapshot(1, 0, `"total-data-files":"3"`))), "has 3 data files", rows},
		"no totals":           {v1(metadata(2, first, snapshot(2, 1, `"operation":"append"`))), rows, rows},
		"no totals, a delete": {v1(metadata(2, first, snapshot(2, 1, `"operation":"delete"`))), removed, removed},
		"its own parent":      {v1(metadata(1, snapshot(1, 1, `"operation":"append"`))), rows, rows},
		"no snapshot":         {v1(metadata(-1)), "no current snapshot", "no current snapshot"},
		"damage":              {v1(appended[:20]), "v1.metadata.json: unexpected EOF", "unexpected EOF"},
		"other metadata":      {files{"about.json": "x", "old/v1.metadata.json": overwritten}, rows, rows},
	} {
		objects := map[string][]byte{"t/data/k=1/" + uuid + ".parquet": ids(0, 1), "t/data/k=2/" + uuid + ".parquet": ids(1, 2)}
		for file, content := range c.metadata {
			objects["t/metadata/"+file] = []byte(content)
		}
		rig{T: t, backend: pqgpu.CPU}.run(name, func(t rig) {
			for _, store := range bothStores(objects) {
				for path, want := range map[string]string{"t/data": c.whole, "*/data": c.whole, "t/data/k=*": c.part, "t/data/**/*.parquet": rows} {
					t.givesOrRefuses(store, path, want, "t/data/ is the data of an Iceberg table", "t/data/**/*.parquet")
				}
			}
		})
	}
}

func TestAFolderNamedDataNeedNotBeIcebergs(t *testing.T) {
	r := rig{T: t, backend: pqgpu.CPU}
	plain := &bucket{objects: map[string][]byte{"data/a.parquet": ids(0, 1)}}
	if r.givesOrRefuses(plain, "data/", "[0]"); plain.lists != 1 {
		t.Errorf("%d listings", plain.lists)
	}
	t.Chdir(t.TempDir())
	for _, name := range all("data/0a1b2c3d-0000-4000-8000-000000000000.parquet", "metadata") {
		if err := os.CopyFS(".", fstest.MapFS{name: {Data: ids(0, 1)}}); err != nil {
			t.Fatal(err)
		}
		r.givesOrRefuses(pqgpu.LocalStore(), "data", "[0]")
	}
}
