package pqiceberg_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/hadoop"
	"github.com/apache/iceberg-go/table"

	"github.com/pqgpu/parquet-gpu/arrowdev"
	"github.com/pqgpu/parquet-gpu/pqgpu"
	"github.com/pqgpu/parquet-gpu/pqiceberg"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var types = iceberg.PrimitiveTypes

// create returns a table in a folder of its own, whose deletes leave the data files as they are.
func create(t testing.TB, warehouse string, schema *iceberg.Schema, properties iceberg.Properties) *table.Table {
	c := must(hadoop.NewCatalog("test", warehouse, nil))
	must(0, c.CreateNamespace(t.Context(), table.Identifier{"db"}, nil))
	properties[table.WriteDeleteModeKey] = table.WriteModeMergeOnRead
	return must(c.CreateTable(t.Context(), table.Identifier{"db", "t"}, schema, catalog.WithProperties(properties)))
}

func change(ctx context.Context, t *table.Table, do func(*table.Transaction) error) *table.Table {
	tx := t.NewTransaction()
	must(0, do(tx))
	return must(tx.Commit(ctx))
}

// record returns rows [from, to) of a schema, given the JSON of each.
func record(schema *iceberg.Schema, withIDs bool, from, to int, row func(i int) string) arrow.RecordBatch {
	var rows []string
	for i := from; i < to; i++ {
		rows = append(rows, row(i))
	}
	fields := must(table.SchemaToArrowSchema(schema, nil, withIDs, false))
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, fields, strings.NewReader("["+strings.Join(rows, ",")+"]"))
	return must(record, err)
}

func add(ctx context.Context, t *table.Table, r arrow.RecordBatch) *table.Table {
	return must(t.Append(ctx, must(array.NewRecordReader(r.Schema(), []arrow.RecordBatch{r})), nil))
}

func orNull(null bool, json string) string {
	if null {
		return "null"
	}
	return json
}

func oldRow(i int) string {
	return fmt.Sprintf(`{"id":%d,"score":0.1,"ratio":%s,"price":"%d.25","city":%s,"day":"2024-03-0%d","note":"old","user":%s,"tags":[{"n":%d}]}`,
		i, orNull(i%7 == 0, []string{"0.5", "0.1", `"NaN"`}[i%3]), i%50, orNull(i%5 == 0, []string{`"New York"`, `"NULL"`, `"Oslo"`}[i%3]), 1+i%3,
		orNull(i%4 == 0, fmt.Sprintf(`{"name":"u%d","age":%d}`, i, i%90)), i)
}

func newRow(i int) string {
	return fmt.Sprintf(`{"key":%d,"score":0.25,"price":"12345678901.5","town":%s,"day":"2024-03-0%d","note":%d,"user":{"login":"v","age":%d},"tags":[{"m":%d}],"tier":2,"blob":"AQ=="}`,
		i, orNull(i%5 == 0, `"Oslo"`), 2+i%3, i, i%90, i)
}

// evolved returns a table that has had a file without field ids added, and then renames,
// promotions, a column dropped and added again, new partition specs and deletes.
func evolved(t *testing.T, warehouse, version string) *table.Table {
	ctx, field := t.Context(), func(id int, name string, t iceberg.Type) iceberg.NestedField {
		return iceberg.NestedField{ID: id, Name: name, Type: t}
	}
	tbl := create(t, warehouse, iceberg.NewSchema(0,
		iceberg.NestedField{ID: 1, Name: "id", Type: types.Int64, Required: true}, field(2, "score", types.Float32), field(3, "price", iceberg.DecimalTypeOf(6, 2)),
		field(4, "city", types.String), field(5, "day", types.Date), field(6, "note", types.String), field(13, "ratio", types.Float64),
		field(7, "user", &iceberg.StructType{FieldList: []iceberg.NestedField{field(9, "name", types.String), field(10, "age", types.Int32)}}),
		field(8, "tags", &iceberg.ListType{ElementID: 11, Element: &iceberg.StructType{FieldList: []iceberg.NestedField{field(12, "n", types.Int32)}}}),
	), iceberg.Properties{table.PropertyFormatVersion: version, table.ParquetRowGroupLimitKey: "40", table.ReadSplitTargetSizeKey: "1000"})
	tbl = add(ctx, tbl, record(tbl.Schema(), true, 0, 200, oldRow))

	foreign, rows := filepath.Join(t.TempDir(), "foreign.parquet"), record(tbl.Schema(), false, 200, 250, oldRow)
	var file bytes.Buffer
	must(0, pqarrow.WriteTable(array.NewTableFromRecords(rows.Schema(), []arrow.RecordBatch{rows}), &file, 20, nil, pqarrow.DefaultWriterProps()))
	must(0, os.WriteFile(foreign, file.Bytes(), 0o600))
	tbl = change(ctx, tbl, func(tx *table.Transaction) error { return tx.AddFiles(ctx, []string{foreign}, nil, false) })

	// Each delete is of rows of the latest spec: iceberg-go files it under that, whatever theirs is.
	id := iceberg.Reference("id")
	tbl = must(tbl.Delete(ctx, iceberg.IsIn(id, int64(3), 77, 210), nil))
	tbl = must(tbl.Delete(ctx, iceberg.NewAnd(iceberg.GreaterThanEqual(id, int64(35)), iceberg.LessThan(id, int64(90))), nil))
	tbl = change(ctx, tbl, func(tx *table.Transaction) error { return tx.UpdateSpec(true).AddIdentity("city").Commit() })
	tbl = add(ctx, tbl, record(tbl.Schema(), true, 250, 400, oldRow))
	tbl = must(tbl.Delete(ctx, iceberg.EqualTo(id, int64(301)), nil))

	promote := func(t iceberg.Type) table.ColumnUpdate {
		return table.ColumnUpdate{FieldType: iceberg.Optional[iceberg.Type]{Val: t, Valid: true}}
	}
	tbl = change(ctx, tbl, func(tx *table.Transaction) error {
		return tx.UpdateSchema(true, false).UpdateColumn([]string{"score"}, promote(types.Float64)).
			UpdateColumn([]string{"price"}, promote(iceberg.DecimalTypeOf(20, 2))).UpdateColumn([]string{"user", "age"}, promote(types.Int64)).
			DeleteColumn([]string{"note"}).MoveFirst([]string{"day"}).Commit()
	})
	tbl = change(ctx, tbl, func(tx *table.Transaction) error {
		var tier, blob iceberg.Literal
		if version == "3" {
			tier, blob = iceberg.Int32Literal(1_000_000), iceberg.BinaryLiteral{0xab, 0}
		}
		return tx.UpdateSchema(true, false).RenameColumn([]string{"id"}, "key").RenameColumn([]string{"city"}, "town").
			RenameColumn([]string{"user", "name"}, "login").RenameColumn([]string{"tags", "element", "n"}, "m").
			AddColumn([]string{"tier"}, types.Int32, "", false, tier).AddColumn([]string{"blob"}, types.Binary, "", false, blob).
			AddColumn([]string{"note"}, types.Int64, "", false, nil).Commit()
	})
	tbl = change(ctx, tbl, func(tx *table.Transaction) error {
		return tx.UpdateSpec(true).AddIdentity("day").AddField("key", iceberg.BucketTransform{NumBuckets: 2}, "bucket").Commit()
	})
	tbl = add(ctx, tbl, record(tbl.Schema(), true, 400, 500, newRow))
	return must(tbl.Delete(ctx, iceberg.EqualTo(iceberg.Reference("key"), int64(444)), nil))
}

// lines returns the rows of some records as JSON.
func lines(rows []string, record arrow.RecordBatch) []string {
	for i := range int(record.NumRows()) {
		row := ""
		for c, column := range record.Columns() {
			row += fmt.Sprintf("%s=%s ", record.ColumnName(c), column.ValueStr(i))
		}
		rows = append(rows, row)
	}
	return rows
}

// agree compares a scan with iceberg-go's own, on each backend that there is, and returns its number of rows.
func agree(t *testing.T, tbl *table.Table, scan pqiceberg.Scan) int {
	t.Helper()
	var options []table.ScanOption
	if scan.Filter != nil {
		options = append(options, table.WithRowFilter(scan.Filter))
	}
	if scan.SnapshotID != 0 {
		options = append(options, table.WithSnapshotID(scan.SnapshotID))
	}
	_, records, err := tbl.Scan(options...).ToArrowRecords(t.Context())
	var want []string
	for record, err := range must(records, err) {
		want = lines(want, must(record, err))
	}
	slices.Sort(want)

	dataset := must(pqiceberg.Plan(t.Context(), tbl, scan))
	backends := []pqgpu.Backend{pqgpu.CPU}
	if _, err := arrowdev.GPU(0); err == nil {
		backends = append(backends, pqgpu.GPU)
	}
	for _, backend := range backends {
		reader := must(dataset.Records(t.Context(), pqgpu.WithBackend(backend)))
		defer reader.Release()
		var got []string
		for reader.Next() {
			got = lines(got, reader.RecordBatch())
		}
		if slices.Sort(got); reader.Err() != nil || !slices.Equal(got, want) {
			extra := slices.DeleteFunc(slices.Clone(got), func(row string) bool { return slices.Contains(want, row) })
			t.Errorf("%+v on the %v: %d rows, want %d; %v; extra: %.400s", scan, backend, len(got), len(want), reader.Err(), fmt.Sprint(extra))
		}
	}
	return len(want)
}

func TestEveryWayToReadAppliesTheDeletes(t *testing.T) {
	const want = 500 - 4 - 55
	ctx := t.Context()
	dataset := must(pqiceberg.Plan(ctx, evolved(t, t.TempDir(), "2"), pqiceberg.Scan{}))
	count := func(source pqgpu.Source) (rows int64) {
		for record, err := range pqgpu.Records(ctx, source) {
			rows += must(record, err).NumRows()
		}
		return rows
	}
	var inSplits int64
	for _, split := range must(dataset.Splits(ctx, 1)) {
		inSplits += count(must(pqgpu.OpenSplit(ctx, pqgpu.LocalStore(), split)))
	}
	if rows := count(dataset); rows != want || inSplits != want {
		t.Errorf("%d rows in records and %d in splits, want %d", rows, inSplits, want)
	}
	if _, err := arrowdev.GPU(0); err != nil {
		t.Skipf("skipped: device batches: %v", err)
	}
	var onDevice int64
	for batch, err := range pqgpu.Batches(ctx, dataset) {
		onDevice += must(batch, err).NumRows()
	}
	if onDevice != want {
		t.Errorf("%d rows in batches, want %d", onDevice, want)
	}
}

func TestAnEvolvedTableReadsAsInIcebergGo(t *testing.T) {
	type ref = iceberg.Reference
	for version, scheme := range map[string]string{"2": "", "3": "file://"} { // position delete files, and deletion vectors
		tbl := evolved(t, scheme+t.TempDir(), version)
		if rows := agree(t, tbl, pqiceberg.Scan{}); rows != 500-4-55 {
			t.Errorf("version %s has %d rows", version, rows)
		}
		tasks := must(tbl.Scan().PlanFiles(t.Context()))
		if !slices.ContainsFunc(tasks, func(task table.FileScanTask) bool {
			return len(map[string][]iceberg.DataFile{"2": task.DeleteFiles, "3": task.DeletionVectorFiles}[version]) > 0
		}) {
			t.Errorf("version %s lacks its kind of deletes", version)
		}
		for _, snapshot := range tbl.Metadata().Snapshots() {
			agree(t, tbl, pqiceberg.Scan{SnapshotID: snapshot.SnapshotID})
		}
		// iceberg-go cannot plan a filter on a column that was promoted from 4 bytes to 8.
		for _, filter := range []iceberg.BooleanExpression{
			iceberg.LessThan(ref("key"), int64(215)), iceberg.GreaterThan(ref("key"), int64(1000)), iceberg.EqualTo(ref("town"), "New York"),
			iceberg.EqualTo(ref("town"), "NULL"), iceberg.IsNull(ref("town")), iceberg.NotEqualTo(ref("town"), "Oslo"), iceberg.StartsWith(ref("town"), "N"),
			iceberg.NotStartsWith(ref("town"), "N"), iceberg.IsIn(ref("town"), "Oslo", "NULL"), iceberg.NotIn(ref("town"), "Oslo", "NULL"),
			iceberg.NotNull(ref("note")), iceberg.LessThanEqual(ref("ratio"), 0.25),
			iceberg.GreaterThanEqual(ref("day"), "2024-03-03"), iceberg.GreaterThan(ref("tier"), int32(1)), iceberg.EqualTo(ref("blob"), []byte{1}),
			iceberg.EqualTo(ref("price"), iceberg.Decimal{Val: decimal128.FromI64(725), Scale: 2}),
			// iceberg-go's own test for NaN looks at the bytes under a null.
			iceberg.NewAnd(iceberg.NotNull(ref("ratio")), iceberg.IsNaN(ref("ratio"))), iceberg.NewOr(iceberg.IsNull(ref("ratio")), iceberg.NotNaN(ref("ratio"))),
			iceberg.NewNot(iceberg.NewOr(iceberg.GreaterThan(ref("key"), int64(20)), iceberg.IsNull(ref("ratio")))),
		} {
			agree(t, tbl, pqiceberg.Scan{Filter: filter})
		}
	}
}

func TestATablesFolderIsRefusedWithTheWayOut(t *testing.T) {
	ctx, schema := t.Context(), iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: types.Int64})
	tbl := add(ctx, create(t, t.TempDir(), schema, iceberg.Properties{}), record(schema, true, 0, 5, func(i int) string { return fmt.Sprintf(`{"id":%d}`, i) }))
	for _, folder := range []string{tbl.Location(), tbl.Location() + "/data"} {
		if _, err := pqgpu.OpenDataset(ctx, pqgpu.LocalStore(), []string{folder}); err == nil || !strings.Contains(err.Error(), "pqiceberg") {
			t.Errorf("%s gives %v", folder, err)
		}
	}
}

func TestDefaultsOfBytesAndStringsWithNoAnnotation(t *testing.T) {
	ctx := t.Context()
	read := func(kind iceberg.Type, initial string) (string, error) {
		stored := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "s", Type: types.Binary})
		tbl := add(ctx, create(t, t.TempDir(), stored, iceberg.Properties{"format-version": "3"}), record(stored, true, 0, 1, func(int) string { return `{"s":"YQ=="}` }))
		text := strings.Replace(string(must(json.Marshal(tbl.Metadata()))), `"binary"`, `"string"`, 1)
		text = strings.Replace(text, `"fields":[`, fmt.Sprintf(`"fields":[{"id":2,"name":"b","required":false,"type":%q,"initial-default":%q},`, kind, initial), 1)
		text = strings.Replace(text, `"last-column-id":1`, `"last-column-id":2`, 1)
		scan, err := pqiceberg.Plan(ctx, table.New(tbl.Identifier(), must(table.ParseMetadataString(text)), "", tbl.FS, nil), pqiceberg.Scan{})
		if err != nil {
			return "", err
		}
		for row, err := range pqgpu.Rows[struct{ B, S string }](ctx, scan) {
			return row.B + row.S, err
		}
		return "", nil
	}
	for _, kind := range []iceberg.Type{types.Binary, iceberg.FixedTypeOf(2)} {
		if got, err := read(kind, "7879"); got != "xya" || err != nil {
			t.Errorf("%v gives %q, %v", kind, got, err)
		}
		if got, err := read(kind, "78zz!"); err == nil || !strings.Contains(err.Error(), `"b"`) {
			t.Errorf("%v gives %q, %v for a default that is damaged", kind, got, err)
		}
	}
}

func TestWhatCannotBeAppliedIsAnError(t *testing.T) {
	ctx, schema := t.Context(), iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: types.Int64})
	tbl := create(t, t.TempDir(), schema, iceberg.Properties{})
	if agree(t, tbl, pqiceberg.Scan{}) != 0 {
		t.Error("a new table has rows")
	}
	rows := record(schema, true, 0, 5, func(i int) string { return fmt.Sprintf(`{"id":%d}`, i) })
	tbl = add(ctx, tbl, rows)
	bucketed := iceberg.EqualTo(iceberg.NewUnboundTransform(iceberg.BucketTransform{NumBuckets: 2}, iceberg.Reference("id")), int32(1))
	if _, err := pqiceberg.Plan(ctx, tbl, pqiceberg.Scan{Filter: bucketed}); err == nil {
		t.Error("a filter on a transform is planned")
	}
	tbl = change(ctx, tbl, func(tx *table.Transaction) error {
		return tx.CommitEqualityDeletes(ctx, []int{1}, func(yield func(arrow.RecordBatch, error) bool) { yield(rows.NewSlice(0, 1), nil) }, nil)
	})
	if _, err := pqiceberg.Plan(ctx, tbl, pqiceberg.Scan{}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("with equality deletes: %v", err)
	}
}
