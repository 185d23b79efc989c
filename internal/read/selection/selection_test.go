package selection_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/column/hostcopy"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/internal/read/selection"
	stage "github.com/pqgpu/parquet-gpu/internal/stages/filter"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfilter"
)

// rig is a record on a device.
type rig struct {
	*testing.T
	q     backend.Queue
	batch *column.Batch
}

func upload(t *testing.T, device backend.Device, record arrow.RecordBatch) rig {
	q := columntest.Must(device.Queue())
	batch := columntest.Must(hostcopy.Upload(q, record))
	t.Cleanup(func() { q.Close(); batch.Block.Release() })
	return rig{t, q, batch}
}

// check compares the result of a filter with the rows that it must have.
func (r rig) check(p filter.Predicate, keep *arrow.Schema, want []any) {
	r.Helper()
	mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer mem.AssertSize(r, 0)
	got := columntest.Must(selection.New(columntest.Must(predicate.Bind(p, r.batch.Schema)), keep).Apply(r.q, r.batch, mem))
	defer got.Block.Release()
	columntest.Promises(r.T, r.q, got.Columns...)
	record := columntest.Must(hostcopy.Download(r.q, got, mem))
	defer record.Release()
	if err := randomfile.Compare(randomfile.Rows(record), want); err != nil {
		r.Fatalf("%.300v: %v", p, err)
	}
}

func fromJSON(schema *arrow.Schema, rows string) arrow.RecordBatch {
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	return columntest.Must(record, err)
}

// numbered adds a first column with the rows' numbers.
func numbered(fields []arrow.Field, columns []arrow.Array) arrow.RecordBatch {
	b := array.NewInt32Builder(memory.DefaultAllocator)
	for i := range columns[0].Len() {
		b.Append(int32(i))
	}
	schema := arrow.NewSchema(append([]arrow.Field{{Name: "row", Type: b.Type()}}, fields...), nil)
	return array.NewRecordBatch(schema, append([]arrow.Array{b.NewArray()}, columns...), -1)
}

func firstColumn(record arrow.RecordBatch) (*arrow.Schema, []any) {
	schema := arrow.NewSchema(record.Schema().Fields()[:1], nil)
	return schema, randomfile.Rows(array.NewRecordBatch(schema, record.Columns()[:1], -1))
}

func TestRandomFiltersOnEveryType(t *testing.T) {
	all := columntest.Record(131)
	record := numbered(all.Schema().Fields(), all.Columns())
	rows := randomfile.Rows(record)
	keep, numbers := firstColumn(record)
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		r, random := upload(t, device, record), rand.New(rand.NewPCG(8, 1))
		for range 400 {
			f := randomfilter.New(random, record.Schema(), rows)
			r.check(f.Predicate, keep, f.Apply(rows, numbers))
		}
	})
}

func TestEveryLayoutIsGathered(t *testing.T) {
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		for _, n := range []int{0, 1, 64, 150} {
			all := columntest.Record(n)
			record := numbered(all.Schema().Fields(), all.Columns())
			r, rows := upload(t, device, record), randomfile.Rows(record)
			r.check(filter.Predicate{}, record.Schema(), rows)
			r.check(filter.Less("row", 0), record.Schema(), nil)
			r.check(filter.Equal("row", n-1), record.Schema(), rows[max(n-1, 0):])
			r.checkEvery(2, rows)
		}
	})
}

// checkEvery keeps all but every nth row, by a list of their numbers.
func (r rig) checkEvery(n int, rows []any) {
	r.Helper()
	var dropped []int
	var want []any
	for i, row := range rows {
		if i%n == 0 {
			dropped = append(dropped, i)
		} else {
			want = append(want, row)
		}
	}
	r.check(filter.Not(filter.In("row", dropped...)), r.batch.Schema, want)
}

func TestManyTilesAndSkewedLengthsOnFewBlocks(t *testing.T) {
	text := arrow.BinaryTypes
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "large", Type: text.LargeString}, {Name: "list", Type: arrow.ListOf(text.String), Nullable: true},
		{Name: "grid", Type: arrow.FixedSizeListOf(2, arrow.FixedSizeListOf(1, arrow.LargeListOf(arrow.PrimitiveTypes.Int8)))},
	}, nil)
	lines := make([]string, 2*stage.Tile+37)
	for i := range lines {
		word, list := strings.Repeat("ab", i%3), "null"
		switch {
		case i == 1001:
			word, list = strings.Repeat("xyz", 25000), "["+strings.Repeat(`"q",`, 40000)+"null]"
		case i%700 < 200:
			list = fmt.Sprintf(`["%d", ""]`, i)
		}
		lines[i] = fmt.Sprintf(`{"large": %q, "list": %s, "grid": [[[%d]], [[]]]}`, word, list, i%100)
	}
	record := numbered(schema.Fields(), fromJSON(schema, "["+strings.Join(lines, ",")+"]").Columns())
	rows := randomfile.Rows(record)
	backend.GridLimit.Store(2)
	defer backend.GridLimit.Store(0)
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		r := upload(t, device, record)
		r.checkEvery(5, rows)
		r.check(filter.Greater("row", 2*stage.Tile), record.Schema(), rows[2*stage.Tile+1:])
	})
}

func TestNaNZerosAndLiteralsOutOfRange(t *testing.T) {
	number := arrow.PrimitiveTypes
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "f", Type: number.Float32, Nullable: true}, {Name: "u", Type: number.Uint64}, {Name: "h", Type: arrow.FixedWidthTypes.Float16},
	}, nil)
	record := numbered(schema.Fields(), fromJSON(schema, `[
		{"f": "NaN", "u": 0, "h": 1}, {"f": "-0", "u": 1, "h": 1.0009765625}, {"f": 0.1, "u": 2, "h": 1.001953125},
		{"f": "+Inf", "u": "18446744073709551615", "h": 65504}, {"f": null, "u": 4, "h": -1}]`).Columns())
	keep, numbers := firstColumn(record)
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		r := upload(t, device, record)
		for text, rows := range map[string][]int{
			"f = nan": {0}, "f >= nan": {0}, "f < nan": {}, "f != nan": {1, 2, 3}, "f > 0": {2, 3}, "not f <= 0": {0, 2, 3},
			"f = 0": {1}, "f < 0": {}, "f = 0.1": {2}, "f = 1e300": {}, "f > 1e300": {3}, "f > -1e300": {1, 2, 3},
			"f not in (0, inf)": {0, 2}, "f = 0 or not f = 0": {0, 1, 2, 3}, "f not in ()": {0, 1, 2, 3, 4},
			"u > -1": {0, 1, 2, 3, 4}, "u = 1.5": {}, "u <= 1.5": {0, 1}, "u = 18446744073709551615": {3},
			"u >= 18446744073709551616": {}, "u < inf": {0, 1, 2, 3, 4}, "u > 18446744073709551615": {},
			"h = 1.00048828125": {0}, "h = 1.0005": {1}, "h = 1.00146484375": {2}, "h = 65519": {3}, "h = 65520": {},
		} {
			var want []any
			for _, row := range rows {
				want = append(want, numbers[row])
			}
			r.check(columntest.Must(filter.Parse(text)), keep, want)
		}
	})
}

func TestFieldsThatOnlyTheFilterNeedsAreDropped(t *testing.T) {
	a, b := arrow.Field{Name: "a", Type: arrow.PrimitiveTypes.Int8}, arrow.Field{Name: "b", Type: arrow.BinaryTypes.String}
	schemaOf := func(fields ...arrow.Field) *arrow.Schema {
		return arrow.NewSchema([]arrow.Field{
			{Name: "s", Type: arrow.StructOf(fields...), Nullable: true}, {Name: "l", Type: arrow.ListOf(arrow.StructOf(fields...)), Nullable: true},
		}, nil)
	}
	record := fromJSON(schemaOf(a, b), `[{"s": null, "l": []}, {"s": {"a": 0, "b": "x"}, "l": [{"a": 1, "b": "y"}]}, {"s": {"a": 0, "b": ""}, "l": null}]`)
	want := randomfile.Rows(fromJSON(schemaOf(b), `[{"s": {"b": "x"}, "l": [{"b": "y"}]}]`))
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		upload(t, device, record).check(columntest.Must(filter.Parse("s.a = 0 and l is not null")), schemaOf(b), want)
	})
}

func TestAMapKeptAsALargeListOfItsKeys(t *testing.T) {
	entries := arrow.MapOf(arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int8)
	record := fromJSON(arrow.NewSchema([]arrow.Field{{Name: "m", Type: entries, Nullable: true}}, nil),
		`[{"m": [{"key": 1, "value": 2}, {"key": 3, "value": 4}]}, {"m": null}, {"m": [{"key": 5, "value": 6}]}]`)
	keep := arrow.NewSchema([]arrow.Field{{Name: "m", Type: arrow.LargeListOf(arrow.StructOf(entries.KeyField())), Nullable: true}}, nil)
	rows := randomfile.Rows(fromJSON(keep, `[{"m": [{"key": 1}, {"key": 3}]}, {"m": null}, {"m": [{"key": 5}]}]`))
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		r := upload(t, device, record)
		r.check(filter.Not(filter.IsNull("m")), keep, []any{rows[0], rows[2]})
		r.check(filter.And(), keep, rows)
		r.check(filter.Or(), keep, nil)
	})
}

func TestAFailedDriverCallLeaksNothing(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "l", Type: arrow.ListOf(arrow.BinaryTypes.String), Nullable: true}}, nil)
	record := fromJSON(schema, `[{"l": ["a", null]}, {"l": null}]`)
	bound := columntest.Must(predicate.Bind(filter.Not(filter.IsNull("l")), schema))
	columntest.FailEachCall(t, func(device backend.Device) error {
		var batch *column.Batch
		got, err := backend.WithQueue(t.Context(), device, func(q backend.Queue) (_ *column.Batch, err error) {
			if batch, err = hostcopy.Upload(q, record); err != nil {
				return nil, err
			}
			return selection.New(bound, schema).Apply(q, batch, nil)
		})
		if batch != nil {
			batch.Block.Release()
		}
		if err == nil {
			if got.Block.Release(); got.Rows != 1 || got.Columns[0].Children[0].Nulls != 1 {
				t.Errorf("got %+v", got.Columns[0])
			}
		}
		return err
	})
}

// BenchmarkApply keeps half of the rows of a number and a string column.
func BenchmarkApply(b *testing.B) {
	const rows = 1 << 23
	numbers, words := array.NewInt64Builder(memory.DefaultAllocator), array.NewStringBuilder(memory.DefaultAllocator)
	random := rand.New(rand.NewPCG(8, 2))
	for range rows {
		numbers.Append(random.Int64N(100))
		words.Append("a string of some length or other"[:random.IntN(32)])
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: numbers.Type()}, {Name: "s", Type: words.Type()}}, nil)
	size := 12*rows + words.DataLen()
	record := array.NewRecordBatch(schema, []arrow.Array{numbers.NewArray(), words.NewArray()}, rows)
	bound := columntest.Must(predicate.Bind(filter.Less("n", 50), schema))
	run := func(b *testing.B, device backend.Device) {
		q := columntest.Must(device.Queue())
		defer q.Close()
		batch := columntest.Must(hostcopy.Upload(q, record))
		defer batch.Block.Release()
		b.SetBytes(int64(size))
		for b.Loop() {
			columntest.Must(selection.New(bound, schema).Apply(q, batch, nil)).Block.Release()
		}
	}
	b.Run("cpu", func(b *testing.B) { run(b, backend.CPU()) })
	b.Run("gpu", func(b *testing.B) { run(b, kerneltest.GPU(b)) })
}
