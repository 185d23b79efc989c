package permute_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/arrays/hostcopy"
	"github.com/pqgpu/parquet-gpu/internal/arrays/permute"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/host/shuffle"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
)

func TestEveryLayoutIsPermuted(t *testing.T) {
	for _, size := range []int64{1, 70, 5000} {
		record := columntest.Record(int(size))
		rows, from, order := randomfile.Rows(record), size/10, shuffle.Permutation{Size: uint64(size), Key: 5}
		var want []any
		for i := from; i < size; i++ {
			want = append(want, rows[order.At(uint64(i))])
		}
		columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
			batch := columntest.Must(hostcopy.Upload(q, record))
			mixed := columntest.Must(permute.Batch(q, batch, order.Key, from, size, nil))
			defer mixed.Block.Release()
			batch.Block.Release()
			columntest.Promises(t, q, mixed.Columns...)
			got := columntest.Must(hostcopy.Download(q, mixed, memory.DefaultAllocator))
			if err := randomfile.Compare(randomfile.Rows(got), want); err != nil {
				t.Errorf("%d rows: %v", size, err)
			}
		})
	}
}

func TestAFailedDriverCallLeaksNothing(t *testing.T) {
	record := columntest.Record(3)
	columntest.FailEachCall(t, func(device backend.Device) error {
		var batch *column.Batch
		mixed, err := backend.WithQueue(t.Context(), device, func(q backend.Queue) (_ *column.Batch, err error) {
			if batch, err = hostcopy.Upload(q, record); err != nil {
				return nil, err
			}
			return permute.Batch(q, batch, 1, 0, 3, nil)
		})
		for _, made := range []*column.Batch{batch, mixed} {
			if made != nil {
				made.Block.Release()
			}
		}
		return err
	})
}
