// Package mix is the step of a read that shuffles the rows within each window.
package mix

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/arrays/hostcopy"
	"github.com/pqgpu/parquet-gpu/internal/arrays/permute"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/read/account"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
	"github.com/pqgpu/parquet-gpu/internal/read/rebatch"
)

// Mixer gives an output for each window of its source's rows.
type Mixer struct {
	ctx     context.Context
	windows plan.Windows // those that are left
	joined  *rebatch.Rebatcher
	records memory.Allocator // or nil for device batches
}

// New returns a Mixer, which the caller must close. If the source gives records, so does it, from an allocator.
func New(ctx context.Context, source rebatch.Source, windows plan.Windows, a *account.Account, records memory.Allocator) *Mixer {
	joined := rebatch.New(ctx, asBatches{source}, rebatch.Size{Rows: windows.Rows, Exact: "a shuffle window"}, a, nil)
	return &Mixer{ctx: ctx, windows: windows, joined: joined, records: records}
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

// HasOutput is false, so that no window is mixed before it is needed.
func (m *Mixer) HasOutput() bool { return false }

// Next returns the wanted rows of the next window, which the caller must release.
func (m *Mixer) Next() (decode.Output, error) {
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

// Close releases what has not been returned.
func (m *Mixer) Close() { m.joined.Close() }
