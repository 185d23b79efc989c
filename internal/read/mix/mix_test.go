package mix

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/read/account"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
)

const windowRows = 100

// windows gives some records of a window each, and then waits for its context to end.
type windows struct {
	ctx         context.Context
	mem         memory.Allocator
	calls, have int
}

func (w *windows) HasOutput() bool { return false }

func (w *windows) Next() (decode.Output, error) {
	if w.calls++; w.calls > w.have {
		<-w.ctx.Done()
		return decode.Output{}, w.ctx.Err()
	}
	b := array.NewRecordBuilder(w.mem, arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil))
	defer b.Release()
	b.Field(0).(*array.Int64Builder).AppendValues(make([]int64, windowRows), nil)
	return decode.Output{Record: b.NewRecordBatch()}, nil
}

// withMixer gives a test a mixer whose first window has been taken. It then checks that closing leaves nothing.
func withMixer(t *testing.T, have int, test func(*Mixer, *windows, context.CancelFunc)) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		mem, a := memory.NewCheckedAllocator(memory.DefaultAllocator), account.Open(1<<20, nil)
		source := &windows{ctx: ctx, mem: mem, have: have}
		m := New(ctx, source, plan.Windows{Rows: windowRows, Left: 3 * windowRows, Limit: plan.NoLimit}, a, mem)
		first, err := m.Next()
		if err != nil {
			t.Fatal(err)
		}
		first.Release()
		test(m, source, cancel)
		cancel()
		m.Close()
		if mem.AssertSize(t, 0); a.Used() != 0 {
			t.Errorf("%d bytes are still counted", a.Used())
		}
	})
}

func TestOneWindowIsMixedAheadOnceTheCallerHasAQuarter(t *testing.T) {
	withMixer(t, 3, func(m *Mixer, source *windows, _ context.CancelFunc) {
		for _, step := range []struct{ rows, calls, bytes int64 }{{24, 1, 0}, {1, 2, 8 * windowRows}, {75, 2, 8 * windowRows}} {
			m.WorkAhead(step.rows)
			if synctest.Wait(); int64(source.calls) != step.calls || m.account.Used() != step.bytes {
				t.Errorf("%+v: %d windows were read, and %d bytes are counted", step, source.calls, m.account.Used())
			}
		}
	})
}

func TestAnErrorAheadComesInItsWindowsPlaceAndEndsTheWork(t *testing.T) {
	withMixer(t, 1, func(m *Mixer, source *windows, cancel context.CancelFunc) {
		m.WorkAhead(windowRows)
		cancel()
		_, err := m.Next()
		m.WorkAhead(windowRows)
		if synctest.Wait(); !errors.Is(err, context.Canceled) || source.calls != 2 || m.ahead != nil {
			t.Errorf("got %v after %d calls", err, source.calls)
		}
	})
}

func TestCloseEndsAWindowThatWaitsForItsRows(t *testing.T) {
	withMixer(t, 1, func(m *Mixer, _ *windows, _ context.CancelFunc) {
		m.WorkAhead(windowRows)
		synctest.Wait()
	})
}
