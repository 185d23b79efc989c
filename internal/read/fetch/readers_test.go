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

// mostAtOnce fetches a local file whose calls each take some time, and returns how many were made at once.
func mostAtOnce(t *testing.T, data []byte, each time.Duration, waitsFor plan.Wait) (most int) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		calls := 0
		count := func(n int) {
			mu.Lock()
			defer mu.Unlock()
			calls += n
			most = max(most, calls)
		}
		planned := &readtest.Ranges(data)[0]
		planned.File.Source = &store.Source{Read: func(_ context.Context, into []byte, offset int64) error {
			count(1)
			defer count(-1)
			time.Sleep(each)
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
	data, cached, onDisk := fileOf([]int{40 << 20}), tuning.SlowTurn/4, 4*tuning.SlowTurn
	for _, c := range []struct {
		each     time.Duration
		waitsFor plan.Wait
		want     int
	}{{cached, plan.ForStore, 4}, {cached, plan.ForCaller, 1}, {onDisk, plan.ForStore, 16}, {onDisk, plan.ForCaller, 16}} {
		if got := mostAtOnce(t, data, c.each, c.waitsFor); got != c.want {
			t.Errorf("%+v: %d calls at once", c, got)
		}
	}
}
