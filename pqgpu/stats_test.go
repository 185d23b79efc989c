package pqgpu_test

import (
	"context"
	"testing"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// heldStore has reads of pages wait for a channel.
type heldStore struct {
	*bucket
	hold chan struct{}
}

func (s heldStore) ReadRange(ctx context.Context, object pqgpu.Object, data []byte, offset int64) error {
	if offset+int64(len(data)) < object.Size {
		<-s.hold
	}
	return s.bucket.ReadRange(ctx, object, data, offset)
}

func TestAMonitorShowsALoopWhileItRuns(t *testing.T) {
	const rows, pause = 20_000, 20 * time.Millisecond
	store := heldStore{&bucket{objects: map[string][]byte{"a": tokenFile(rows)}}, make(chan struct{})}
	d, m := onCPU(t).dataset(store, "."), new(pqgpu.Monitor)
	go func() { // The read goes on only once it has shown what it waits for.
		for s := m.Stats(); s.WaitedForStore < pause || s.RowsExpected == 0; s = m.Stats() {
			time.Sleep(time.Millisecond)
		}
		close(store.hold)
	}()
	var given int64
	for _, err := range pqgpu.Rows[struct{ N int64 }](t.Context(), d, pqgpu.WithMonitor(m), pqgpu.WithOffset(10), pqgpu.WithBatchSize(100)) {
		if given++; err != nil {
			t.Fatal(err)
		} else if given == 1 {
			time.Sleep(pause)
			if s := m.Stats(); s.Rows != 100 || s.RowsExpected != rows-10 || s.WaitedForCaller < pause || s.MemoryHeld == 0 || s.Requests == 0 {
				t.Errorf("after a row: %+v", s)
			}
		}
	}
	if s := m.Stats(); s.Rows != given || s.RowsExpected != given || s.MemoryHeld != 0 || s != m.Stats() {
		t.Errorf("at the end: %+v", s)
	}
	if n := columntest.Must(pqgpu.Count(t.Context(), d, where("n >= 5"), pqgpu.WithMonitor(m))); n != rows-5 || m.Stats().Rows != n || m.Stats().CacheHits != 1 {
		t.Errorf("%d rows: %+v", n, m.Stats())
	}
}
