package fetch_test

import (
	"context"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/internal/read/account"
	"github.com/pqgpu/parquet-gpu/internal/read/fetch"
	"github.com/pqgpu/parquet-gpu/internal/read/tuning"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
)

// mostAtOnce fetches a local file, of whose calls every few wait for a disk, or none. It returns how many were made at
// once, in its first part and in its last.
func mostAtOnce(t *testing.T, data []byte, slowEvery int64, waitsFor plan.Wait) (most [2]int) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		calls := 0
		count := func(n int, offset int64) {
			mu.Lock()
			defer mu.Unlock()
			part := &most[offset*4/3/int64(len(data))]
			if calls += n; n > 0 {
				*part = max(*part, calls)
			}
		}
		planned := &readtest.Ranges(data)[0]
		planned.File.Source = &store.Source{Read: func(_ context.Context, into []byte, offset int64) error {
			count(1, offset)
			defer count(-1, offset)
			if time.Sleep(tuning.SlowTurn / 4); slowEvery > 0 && offset>>20%slowEvery == 0 {
				time.Sleep(50 * time.Millisecond)
			}
			copy(into, data[offset:])
			return nil
		}}
		options := &fetch.Options{Limits: limit.Default, Allocator: hostmem.PooledInHeap, Stats: new(plan.Stats)}
		options.Stats.Clock.Start(time.Now())
		options.Stats.Clock.Set(waitsFor)
		queue, r := fetch.NewQueue(t.Context(), options, account.Open(1<<30, nil).Grant()), columntest.Must(fetch.NewRange(planned, nil))
		queue.Add(r, backend.CPU(), 1<<30, 1<<30)
		<-columntest.Must(queue.Start(r.Next(0)))
		queue.Close()
		r.Release()
	})
	return most
}

func TestALocalFileGetsMoreReadersThanCoresOnlyIfTheySleep(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	data := fileOf([]int{128 << 20})
	for _, c := range []struct {
		slowEvery   int64
		waitsFor    plan.Wait
		least, most int
	}{{0, plan.ForStore, 4, 4}, {0, plan.ForCaller, 1, 1}, {1, plan.ForCaller, 16, 16}, {4, plan.ForCaller, 8, 16}} {
		if got := mostAtOnce(t, data, c.slowEvery, c.waitsFor); got[0] < 4 || got[1] < c.least || got[1] > c.most {
			t.Errorf("%+v: %d calls at once, and at last %d", c, got[0], got[1])
		}
	}
}
