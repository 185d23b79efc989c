package selection_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/arrays/hostcopy"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/internal/read/selection"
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
	q := columntest.Must(device.Queue(kerneltest.Context(t)))
	batch := columntest.Must(hostcopy.Upload(q, record))
	t.Cleanup(func() { q.Close(); batch.Block.Release() })
	return rig{t, q, batch}
}

// check compares the result of a filter with the rows that pass it.
func (r rig) check(p filter.Predicate, want []int) {
	r.Helper()
	bound := columntest.Must(predicate.Bind(p, r.batch.Schema))
	f := selection.New(bound)
	defer f.Close()
	masks := columntest.Must(f.Match(r.Context(), r.q, []selection.Batch{{r.batch, bound}, {r.batch, bound}}))
	var got []int
	for row := range 64 * len(masks[1]) {
		if masks[1][row/64]>>(row%64)&1 == 1 {
			got = append(got, row)
		}
	}
	if !slices.Equal(got, want) || !slices.Equal(masks[0], masks[1]) {
		r.Fatalf("%.300v: got rows %v, want %v", p, got, want)
	}
}

func fromJSON(schema *arrow.Schema, rows string) arrow.RecordBatch {
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	return columntest.Must(record, err)
}

func TestRandomFiltersOnEveryType(t *testing.T) {
	record := columntest.Record(131)
	rows := randomfile.Rows(record)
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		r, random := upload(t, device, record), rand.New(rand.NewPCG(8, 1))
		for range 400 {
			f := randomfilter.New(random, record.Schema(), rows)
			var want []int
			for i, row := range rows {
				if f.Keeps(row) {
					want = append(want, i)
				}
			}
			r.check(f.Predicate, want)
		}
	})
}

func TestNaNZerosAndLiteralsOutOfRange(t *testing.T) {
	number := arrow.PrimitiveTypes
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "f", Type: number.Float32, Nullable: true}, {Name: "u", Type: number.Uint64}, {Name: "h", Type: arrow.FixedWidthTypes.Float16},
	}, nil)
	record := fromJSON(schema, `[
		{"f": "NaN", "u": 0, "h": 1}, {"f": "-0", "u": 1, "h": 1.0009765625}, {"f": 0.1, "u": 2, "h": 1.001953125},
		{"f": "+Inf", "u": "18446744073709551615", "h": 65504}, {"f": null, "u": 4, "h": -1}]`)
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
			r.check(columntest.Must(filter.Parse(text)), rows)
		}
	})
}

func TestAFailedDriverCallLeaksNothing(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "s", Type: arrow.BinaryTypes.String, Nullable: true}}, nil)
	record := fromJSON(schema, `[{"s": null}, {"s": "abc"}]`)
	bound := columntest.Must(predicate.Bind(filter.Like("s", "a%b%"), schema))
	columntest.FailEachCall(t, func(device backend.Device) error {
		var batch *column.Batch
		masks, err := backend.WithQueue(t.Context(), device, func(q backend.Queue) (_ [][]uint64, err error) {
			if batch, err = hostcopy.Upload(q, record); err != nil {
				return nil, err
			}
			f := selection.New(bound)
			defer f.Close()
			return f.Match(t.Context(), q, []selection.Batch{{batch, bound}})
		})
		if batch != nil {
			batch.Block.Release()
		}
		if err == nil && masks[0][0] != 0b10 {
			t.Errorf("got %b", masks)
		}
		return err
	})
}
