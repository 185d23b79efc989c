package pqiceberg_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/pqgpu"
	"github.com/pqgpu/parquet-gpu/pqiceberg"
)

func TestAVariantReadsAcrossShreddingsARenameAndADelete(t *testing.T) {
	ctx := t.Context()
	event := func(i int) string {
		if i < 100 {
			return fmt.Sprintf(`{"kind":"k%d","user":{"id":%d}}`, i, i%10)
		}
		return orNull(i%9 == 0, fmt.Sprintf(`{"tags":[true,%d],"user":{"id":"%d"}}`, i, i%10))
	}
	rows := func(tbl *table.Table, name string, from, to int) arrow.RecordBatch {
		return record(tbl.Schema(), true, from, to, func(i int) string { return fmt.Sprintf(`{"id":%d,%q:%s}`, i, name, event(i)) })
	}
	tbl := create(t, t.TempDir(), iceberg.NewSchema(0,
		iceberg.NestedField{ID: 1, Name: "id", Type: types.Int64}, iceberg.NestedField{ID: 2, Name: "v", Type: iceberg.VariantType{}},
	), iceberg.Properties{table.PropertyFormatVersion: "3"})
	tbl = add(ctx, tbl, rows(tbl, "v", 0, 50))
	tbl = change(ctx, tbl, func(tx *table.Transaction) error {
		return tx.SetProperties(iceberg.Properties{table.ParquetShredVariantsKey: "true"})
	})
	tbl = add(ctx, tbl, rows(tbl, "v", 50, 100))
	tbl = change(ctx, tbl, func(tx *table.Transaction) error {
		return tx.UpdateSchema(true, false).RenameColumn([]string{"v"}, "event").Commit()
	})
	tbl = add(ctx, tbl, rows(tbl, "event", 100, 150))
	tbl = must(tbl.Delete(ctx, iceberg.EqualTo(iceberg.Reference("id"), int64(67)), nil))
	shapes := map[int]bool{}
	for _, task := range must(tbl.Scan().PlanFiles(ctx)) {
		stored := must(file.OpenParquetFile(strings.TrimPrefix(task.File.FilePath(), "file://"), false))
		shapes[stored.MetaData().Schema.NumColumns()] = true
		must(0, stored.Close())
	}
	if len(shapes) != 3 {
		t.Fatalf("the files have %v columns, so they are not shredded in three ways", shapes)
	}
	dataset := must(pqiceberg.Plan(ctx, tbl, pqiceberg.Scan{}))

	type row struct {
		ID    int `parquet:"id"`
		Event any `parquet:"event"`
	}
	ids := func(options ...pqgpu.ReadOption) (all []int) {
		for r, err := range pqgpu.Rows[row](ctx, dataset, options...) {
			if got := string(must(json.Marshal(must(r, err).Event))); got != event(r.ID) {
				t.Errorf("row %d has %s, want %s", r.ID, got, event(r.ID))
			}
			all = append(all, r.ID)
		}
		slices.Sort(all)
		return all
	}
	if got := ids(); len(got) != 149 {
		t.Errorf("%d rows", len(got))
	}
	if got, want := ids(pqgpu.WithFilter(filter.Equal("event.user.id", 7))), []int{7, 17, 27, 37, 47, 57, 77, 87, 97}; !slices.Equal(got, want) {
		t.Errorf("the filter gives %v, want %v", got, want)
	}
}
