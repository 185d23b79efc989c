package slice_test

import (
	"math"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/arrays/hostcopy"
	"github.com/pqgpu/parquet-gpu/internal/arrays/slice"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

func TestSliceEveryTypeAtBitAndBlockEdges(t *testing.T) {
	const rows = 1100
	record := columntest.Record(rows)
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		batch := columntest.Must(hostcopy.Upload(q, record))
		defer batch.Block.Release()
		for _, r := range [][2]int64{
			{0, 0}, {7, 7}, {rows, rows}, {0, rows}, {0, 1}, {rows - 1, rows},
			{0, 512}, {512, 1024}, {512, rows}, {512, 1023}, {64, 576}, {3, 1033},
		} {
			slice := columntest.Must(slice.Batch(q, batch, r[0], r[1]))
			columntest.Holds(t, q, slice, record.NewSlice(r[0], r[1]))
			slice.Block.Release()
		}
	})
}

func TestSliceOfASliceOutlivesBothUnderACappedGrid(t *testing.T) {
	kerneltest.Cap(t, 2)
	record := columntest.Record(700)
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		batch := columntest.Must(hostcopy.Upload(q, record))
		outer := columntest.Must(slice.Batch(q, batch, 5, 650))
		batch.Block.Release()
		inner := columntest.Must(slice.Batch(q, outer, 512, 645))
		outer.Block.Release()
		defer inner.Block.Release()
		columntest.Holds(t, q, inner, record.NewSlice(517, 650))
	})
}

func TestSliceSharesWhatQualifies(t *testing.T) {
	const rows = 1100
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	for range rows / 2 {
		builder.Append("abcd")
		builder.AppendNull()
	}
	host := builder.NewArray()
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		a := columntest.Must(hostcopy.UploadArray(q, host))
		defer a.Block.Release()
		for _, c := range []struct {
			from, to          int64
			validity, offsets bool
		}{
			{0, rows, true, true},
			{0, 512, true, true},
			{512, 1024, true, false},
			{1024, rows, true, false},
			{0, 500, false, true},
			{64, rows, false, false},
		} {
			slice := columntest.Must(slice.Array(q, a, c.from, c.to))
			shared := func(i int, at int64) bool { return slice.Buffers[i].Data == a.Buffers[i].Data.Add(at) }
			if shared(0, c.from/8) != c.validity || shared(1, c.from*4) != c.offsets || !shared(2, c.from*2) {
				t.Errorf("%+v: the slice has %+v, of %+v", c, slice.Buffers, a.Buffers)
			}
			slice.Block.Release()
		}
	})
}

func TestSliceOutOfRange(t *testing.T) {
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		a := columntest.Must(hostcopy.UploadArray(q, columntest.FromJSON(arrow.FixedWidthTypes.Boolean, `[true, null]`)))
		defer a.Block.Release()
		for _, r := range [][2]int64{{-1, 1}, {2, 1}, {0, 3}, {3, 3}, {math.MinInt64, math.MaxInt64}} {
			if _, err := slice.Array(q, a, r[0], r[1]); err == nil {
				t.Errorf("%v: no error", r)
			}
		}
	})
}
