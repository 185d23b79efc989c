// Package mix is the step of a read that shuffles the rows within each window.
package mix

import (
	"context"
	"math"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/arrays/hostcopy"
	"github.com/pqgpu/parquet-gpu/internal/arrays/permute"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/read/account"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
	"github.com/pqgpu/parquet-gpu/internal/read/rebatch"
)

// Mixer gives an output for each window of its source's rows. It is for one goroutine at a time.
type Mixer struct {
	ctx     context.Context
	windows plan.Windows // those that are left
	joined  *rebatch.Rebatcher
	account *account.Account
	records memory.Allocator // or nil for device batches

	untilAhead int64      // the rows that the read's caller has yet to take before the next window is begun
	ahead      chan mixed // gets that window, or is nil if it has not been begun
}

// mixed is a window that has been mixed ahead, or the error in its place.
type mixed struct {
	output decode.Output
	bytes  int64 // that count as used until it is taken
	err    error
}

// New returns a Mixer, which the caller must close. If the source gives records, so does it, from an allocator.
func New(ctx context.Context, source rebatch.Source, windows plan.Windows, a *account.Account, records memory.Allocator) *Mixer {
	joined := rebatch.New(ctx, asBatches{source}, rebatch.Size{Rows: windows.Rows, Exact: "a shuffle window"}, a, nil)
	return &Mixer{ctx: ctx, windows: windows, joined: joined, account: a, records: records}
}

type asBatches struct{ rebatch.Source }

func (s asBatches) Next() (decode.Output, error) {
	output, err := s.Source.Next()
	if output.Record != nil {
		defer output.Record.Release()
		return decode.Output{Batch: hostcopy.View(output.Record)}, err
	}
	return output, err
}

// HasOutput is false, so that no window is taken before it is needed.
func (m *Mixer) HasOutput() bool { return false }

// WorkAhead says that the read's caller has taken some more rows. Once it has a quarter of a window, the next one is mixed
// in the background, which uses the source until Next or Close. So a caller who stops after a few small batches pays for one window.
func (m *Mixer) WorkAhead(rows int64) {
	if m.untilAhead -= rows; m.untilAhead > 0 || m.ahead != nil {
		return
	}
	m.ahead = make(chan mixed, 1)
	go func() {
		var next mixed
		next.err = parallel.Guard(func() (err error) {
			next.output, err = m.mix()
			return err
		})
		if next.err == nil {
			next.bytes = rebatch.Bytes(next.output)
			m.account.Allocated(next.bytes)
		}
		m.ahead <- next
	}()
}

// Next returns the wanted rows of the next window, which the caller must release. After an error it must not be called again.
func (m *Mixer) Next() (output decode.Output, err error) {
	if m.ahead == nil {
		output, err = m.mix()
	} else {
		next := <-m.ahead
		m.account.Freed(next.bytes)
		m.ahead, output, err = nil, next.output, next.err
	}
	if m.untilAhead = math.MaxInt64; err == nil {
		m.untilAhead = output.Rows() / 4
	}
	return output, err
}

func (m *Mixer) mix() (decode.Output, error) {
	window, err := m.joined.Next()
	if err != nil {
		return window, err
	}
	defer window.Release()
	if window.Batch.Rows < min(m.windows.Rows, m.windows.Left) { // An error has cut it short, and it would be mixed otherwise.
		return m.joined.Next()
	}
	key, from, to := m.windows.Next()
	return backend.WithQueue(m.ctx, window.Batch.Device, func(q backend.Queue) (decode.Output, error) {
		mixed, err := permute.Batch(q, window.Batch, key, from, to, m.records)
		if err != nil || m.records == nil {
			return decode.Output{Batch: mixed}, err
		}
		return asRecord(q, mixed, m.records)
	})
}

func asRecord(q backend.Queue, batch *column.Batch, mem memory.Allocator) (decode.Output, error) {
	defer batch.Block.Release()
	record, err := hostcopy.Download(q, batch, mem)
	return decode.Output{Record: record}, err
}

// Close releases what has not been returned. It waits for a window that is being mixed, so the context should have ended.
func (m *Mixer) Close() {
	if m.ahead != nil {
		if output, err := m.Next(); err == nil {
			output.Release()
		}
	}
	m.joined.Close()
}
