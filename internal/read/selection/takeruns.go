package selection

import (
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/stages/filter"
	"github.com/pqgpu/parquet-gpu/internal/stages/gather"
)

// of completes runs, once their indices have an address.
func (c choice) of(runs filter.Runs) filter.Runs {
	runs.Indices, runs.Count = *c.indices, uint32(c.count)
	return runs
}

// variable plans strings or lists, whose sizes only the device knows.
func (t *taker) variable(a, src *column.Array, l column.Layout, c choice) {
	runs := filter.Runs{Offsets: src.Buffers[column.OffsetsBuffer].Data, Entries: uint32(src.Len), Width: uint32(l.Width)}
	tiles := max((c.count+filter.Tile-1)/filter.Tile, 1) // Even no runs have an offset.
	jobs := make([]filter.EndsJob, tiles)
	var totals kernel.Ptr[uint64]
	var sizes []uint64

	level := t.next()
	backend.Reserve(&level.plan, &totals, tiles)
	level.queue = append(level.queue, func() {
		for i := range tiles {
			jobs[i] = filter.EndsJob{Runs: c.of(runs), Total: totals.Add(i), From: uint32(i * filter.Tile), To: uint32(min((i+1)*filter.Tile, c.count))}
		}
		t.totals = append(t.totals, jobs...)
	})
	level.reads = append(level.reads, func() { sizes = backend.Read(t.Queue, totals, len(jobs)) })
	level.afterWait = append(level.afterWait, func() error {
		var size uint64
		for i := range jobs {
			jobs[i].Start, jobs[i].Total = size, 0
			size += sizes[i]
		}
		return t.sized(a, src, choice{indices: c.indices, count: c.count}, jobs, int64(size))
	})
}

// sized continues strings or lists that have size bytes or elements in all.
func (t *taker) sized(a, src *column.Array, c choice, jobs []filter.EndsJob, size int64) (err error) {
	runs, offsets := jobs[0].Runs, &a.Buffers[column.OffsetsBuffer]
	scanInto := func(out kernel.Ptr[byte]) {
		for _, job := range jobs {
			job.Out = out
			t.ends = append(t.ends, job)
		}
	}
	offsetsSize := (a.Len + 1) * int64(runs.Width)
	t.Reserve(offsets, offsetsSize, offsetsSize)
	t.Later(func() error {
		scanInto(offsets.Data)
		return nil
	})
	if len(src.Children) == 0 {
		t.bytes(a, src, runs, c, size)
		return nil
	}
	// The result has no memory until all levels are measured, so lists are scanned twice.
	var ends kernel.Ptr[byte]
	level := t.next()
	backend.Reserve(&level.plan, &ends, offsetsSize)
	level.queue = append(level.queue, func() { scanInto(ends) })
	a.Children, err = t.all(src.Children, t.below(runs, c, &ends, size))
	return err
}

func (t *taker) bytes(a, src *column.Array, runs filter.Runs, c choice, size int64) {
	t.Reserve(&a.Buffers[column.BytesBuffer], size, size)
	t.Later(func() error {
		source, offsets, out := sourceOf(src, column.BytesBuffer, c), a.Buffers[column.OffsetsBuffer].Data, a.Buffers[column.BytesBuffer].Data
		if runs.Width == 8 {
			t.spread(0, filter.SpreadJob{Runs: runs, Ends: offsets, Data: source.Data, Out: out}, size)
			return nil
		}
		source.Offsets = kernel.Ptr[uint32](runs.Offsets)
		t.chars = gather.AppendChars(t.chars, gather.CharsJob{
			Source:  source,
			Strings: gather.Strings{Offsets: kernel.Ptr[uint32](offsets), Out: out, Count: runs.Count, Size: uint32(size)},
		})
		return nil
	})
}

// below plans the indices of the elements of chosen lists.
func (t *taker) below(runs filter.Runs, c choice, ends *kernel.Ptr[byte], elements int64) choice {
	below, level := choice{new(kernel.Ptr[uint32]), elements, c.depth + 1}, t.next()
	backend.Reserve(&level.plan, below.indices, elements)
	level.queue = append(level.queue, func() {
		t.spread(c.depth, filter.SpreadJob{Runs: c.of(runs), Ends: *ends, Out: kernel.Ptr[byte](*below.indices)}, elements)
	})
	return below
}

func (t *taker) spread(depth int, job filter.SpreadJob, elements int64) {
	for len(t.spreads) <= depth {
		t.spreads = append(t.spreads, nil)
	}
	t.spreads[depth] = filter.AppendSpread(t.spreads[depth], job, elements)
}
