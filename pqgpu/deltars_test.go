package pqgpu_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// deltaVersion is what testdata/writers/delta.py has from delta-rs.
type deltaVersion struct {
	Fields []struct {
		Name, Type string
		Metadata   struct {
			ID           int    `json:"delta.columnMapping.id"`
			PhysicalName string `json:"delta.columnMapping.physicalName"`
		}
	}
	Files []struct {
		pqgpu.DataFile
		Deleted []int64
	}
	Rows []map[string]any
}

// read returns the version's dataset, and the options that give its rows.
func (v *deltaVersion) read(ctx context.Context) (*pqgpu.Dataset, []pqgpu.ReadOption) {
	typeOf := map[string]arrow.DataType{"long": int64Type, "string": stringType, "date": arrow.PrimitiveTypes.Date32, "double": arrow.PrimitiveTypes.Float64}
	var fields []arrow.Field
	var files []pqgpu.DataFile
	names, deleted := map[int][]string{}, map[string][]int64{}
	for _, f := range v.Fields {
		field := nullable(f.Name, typeOf[f.Type])
		if id := f.Metadata.ID; id > 0 {
			field, names[id] = withID(id, f.Name, field.Type), all(f.Metadata.PhysicalName)
		}
		fields = append(fields, field)
	}
	for _, f := range v.Files {
		files, deleted[f.Name] = append(files, f.DataFile), f.Deleted
	}
	return columntest.Must(pqgpu.OpenFiles(ctx, pqgpu.LocalStore(), files)), all(schemaOf(fields...), pqgpu.WithNameMapping(names),
		pqgpu.WithDeletedRows(func(_ context.Context, file string) ([]int64, error) { return deleted[file], nil }))
}

func TestADeltaTableReadsAsInDeltaRS(t *testing.T) {
	folder := os.Getenv("PQGPU_DELTA")
	if folder == "" {
		t.Skip("skipped: needs delta-rs; run make test-writers")
	}
	var versions []deltaVersion
	columntest.Must(0, json.Unmarshal(columntest.Must(os.ReadFile(filepath.Join(folder, "versions.json"))), &versions))
	if len(versions) != 3 || len(versions[1].Rows) >= len(versions[0].Rows) {
		t.Fatal("the table lacks its deletes")
	}
	eachBackend(t, func(t rig) {
		for i, v := range versions {
			d, options := v.read(t.Context())
			var text bytes.Buffer
			for _, record := range t.read(d, options...).records {
				columntest.Must(0, array.RecordToJSON(record, &text))
			}
			var got, want []string
			for line := range bytes.Lines(text.Bytes()) {
				var row map[string]any
				columntest.Must(0, json.Unmarshal(line, &row))
				got = append(got, fmt.Sprint(row))
			}
			for _, row := range v.Rows {
				want = append(want, fmt.Sprint(row))
			}
			slices.Sort(got)
			if slices.Sort(want); !slices.Equal(got, want) {
				t.Errorf("version %d: %d rows from %s, want %d from %s", i, len(got), got[0], len(want), want[0])
			}
		}
	})
}
