package read

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/internal/read/schedule"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
)

func TestCloseEndsACallThatWaitsForTheSource(t *testing.T) {
	ranges, cause := readtest.Ranges(readtest.Counting(1, 1, 1).Bytes()), errors.New("enough")
	ranges[0].File.Source = &store.Source{Read: func(ctx context.Context, _ []byte, _ int64) error {
		<-ctx.Done()
		return ctx.Err()
	}}
	options := Options{Options: schedule.Options{Devices: schedule.Only(backend.CPU()), Limits: limit.Default}, MemoryLimit: DefaultMemory}
	options.Records, options.Allocator = true, memory.DefaultAllocator
	synctest.Test(t, func(t *testing.T) {
		r := StartRanges(t.Context(), ranges, options)
		time.AfterFunc(time.Second, func() { r.Close(cause) })
		if _, err := r.Next(); !errors.Is(err, cause) || r.options.Account.Used() != 0 {
			t.Errorf("got %v, with %d bytes still counted", err, r.options.Account.Used())
		}
	})
}
