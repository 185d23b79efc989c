package schedule

import (
	"runtime"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
)

// emit makes as many batches of the ready rows as fit in the budget.
func (w *worker) emit() (err error) {
	if err := w.park(func() error { return w.read.buffer.awaitRoom(w.pause, w.pageGroup) }); err != nil {
		return err
	}
	options := w.read.options
	if w.ready[0].Untested() {
		if err := w.test(); err != nil {
			return err
		}
	}
	if options.OnlyTests {
		w.emitPassed()
		return nil
	}
	if err := w.cut(decode.Cut); err != nil {
		return err
	}
	held := w.cuts.Bytes * options.Copies()
	if err := w.reserve(held); err != nil {
		return err
	}
	outputs, err := options.Emit(w.q, w.cuts)
	if options.IsCollected() {
		hostmem.Collectable(w.cuts.Bytes, min(options.Memory/16, garbagePerCore*int64(runtime.GOMAXPROCS(0))))
	}
	if w.put(outputs, w.cuts.Ends, held); err == nil {
		w.cuts.Release()
	}
	return err
}

func (w *worker) cut(cut func(backend.Queue, []*decode.Rows, int64, func(int64) error) (decode.Cuts, error)) (err error) {
	w.cuts, err = cut(w.metered, w.ready, w.batchSize, w.reserve)
	return err
}

// test runs the filter over as many of the ready rows as fit in the budget.
func (w *worker) test() error {
	if err := w.cut(decode.CutTested); err != nil {
		return err
	}
	if err := w.reserve(w.cuts.Bytes); err != nil {
		return err
	}
	rejected, err := decode.Test(w.metered, w.read.options.Filter, w.ready, w.cuts)
	if err != nil {
		return err
	}
	if w.cuts.Release(); !w.read.options.OnlyTests {
		w.read.stats.add(Stats{RowsRejected: rejected})
	}
	return nil
}

// emitPassed makes outputs of the rows that have been tested.
func (w *worker) emitPassed() {
	var outputs []decode.Output
	var ends []int64
	for i := 0; i < len(w.ready) && !w.ready[i].Untested(); i++ {
		passed := w.ready[i].Passed()
		outputs, ends = append(outputs, decode.Output{Passed: passed}), append(ends, passed.To)
	}
	w.put(outputs, ends, 0)
}

// put hands over an output for each of the first few slices, which are then done up to some rows.
func (w *worker) put(outputs []decode.Output, ends []int64, size int64) {
	var made []pending
	for i, output := range outputs {
		if output != (decode.Output{}) {
			made = append(made, pending{Output: output, from: w.slices[i].Range, row: w.slices[i].from})
		}
	}
	w.read.buffer.put(w.pageGroup, made, size)
	w.update(func() {
		for _, end := range ends[:len(outputs)] {
			s, rows := &w.slices[0], w.ready[0]
			rows.Advance(end)
			s.finish(s.from, end)
			if s.from = end; end == rows.To {
				w.ready = w.ready[1:]
			}
			if end == s.to {
				w.slices = w.slices[1:]
			}
		}
	})
}
