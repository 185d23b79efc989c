// Package permute shuffles the rows of a batch on its device.
package permute

import (
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/arrays/builder"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/stages/bits"
	"github.com/pqgpu/parquet-gpu/internal/stages/take"
)

// Batch returns rows [from, to) of a batch as the shuffle.Permutation of a key orders it. Dictionaries and the
// data buffers of views are shared. On the CPU the new buffers come from mem, unless that is nil.
func Batch(q backend.Queue, src *column.Batch, key uint64, from, to int64, mem memory.Allocator) (*column.Batch, error) {
	t := &taker{Builder: builder.Builder{Queue: q, Plan: backend.Plan{Allocator: mem}}, scratch: backend.NewBlock()}
	defer t.scratch.Release()
	batch := &column.Batch{Schema: src.Schema, Rows: to - from, Device: src.Device}
	rows, err := t.permutation(take.PermuteJob{Size: uint64(src.Rows), Key: key}, from, to)
	if err == nil {
		batch.Columns, err = t.all(src.Columns, rows, batch.Rows)
	}
	for err == nil && len(t.unmeasured) > 0 {
		err = t.measure()
	}
	if err != nil {
		_ = q.Wait() // Kernels may be using the scratch memory.
		return nil, err
	}
	batch.Block, err = t.FinishCounting(t.counted, func() {
		backend.Run(q, take.Bytes, t.bytes)
		backend.Run(q, take.Bits, t.bits)
	})
	if err != nil {
		return nil, err
	}
	if t.shares {
		batch.Block.Keep(src.Block)
	}
	return batch, nil
}

type taker struct {
	builder.Builder
	scratch *backend.Block
	shares  bool // some array has buffers of the source

	unmeasured  []*lists
	counted     []*column.Array // that need a null count
	bytes, bits []take.CopyJob
}

// lists is an array of strings or lists, whose contents wait for their lengths.
type lists struct {
	src, out *column.Array
	job      take.ListsJob
	offsets  kernel.Ptr[byte] // in the scratch memory, since the batch's is allocated last
}

func (t *taker) commit(plan *backend.Plan) error {
	block, err := plan.Commit(t.Queue)
	if err == nil {
		t.scratch.Keep(block)
		block.Release()
	}
	return err
}

func (t *taker) permutation(job take.PermuteJob, from, to int64) (take.Picks, error) {
	var plan backend.Plan
	picks := take.Picks{Runs: uint64(to - from), Scale: 1}
	backend.Reserve(&plan, &picks.Starts, to-from)
	if err := t.commit(&plan); err != nil {
		return picks, err
	}
	var jobs []take.PermuteJob
	for at := from; at < to; at += take.Tile {
		job.Out, job.First, job.Count = picks.Starts.Add(at-from), uint64(at), uint64(min(take.Tile, to-at))
		jobs = append(jobs, job)
	}
	backend.Run(t.Queue, take.Permute, jobs)
	return picks, nil
}

func (t *taker) all(sources []*column.Array, picks take.Picks, length int64) (arrays []*column.Array, err error) {
	arrays = make([]*column.Array, len(sources))
	for i := 0; i < len(sources) && err == nil; i++ {
		arrays[i], err = t.array(sources[i], picks, length)
	}
	return arrays, err
}

// array plans one of some picked elements.
func (t *taker) array(src *column.Array, picks take.Picks, length int64) (*column.Array, error) {
	l, err := column.LayoutOf(src.Type)
	if err != nil {
		return nil, err
	}
	a := t.Array(src.Type, length, l)
	if l.Kind == column.ViewKind {
		a.Buffers = append(a.Buffers, src.Buffers[column.DataBuffers:]...)
	}
	a.Dictionary, t.shares = src.Dictionary, t.shares || src.Dictionary != nil || l.Kind == column.ViewKind
	if l.Kind != column.NullKind && src.Nulls > 0 && length > 0 {
		t.takeBits(a, src, column.ValidityBuffer, picks)
		t.counted = append(t.counted, a)
	}
	switch l.Kind {
	case column.BoolKind:
		t.takeBits(a, src, column.ValuesBuffer, picks)
	case column.FixedKind, column.ViewKind:
		t.takeBytes(&a.Buffers[column.ValuesBuffer], src.Buffers[column.ValuesBuffer], picks.Times(l.Width), length*l.Width)
	case column.BinaryKind, column.ListKind:
		t.unmeasured = append(t.unmeasured, &lists{src: src, out: a, job: take.ListsJob{
			Picks: picks, Src: src.Buffers[column.OffsetsBuffer].Data, Width: uint32(l.Width),
		}})
	case column.FixedListKind, column.StructKind:
		a.Children, err = t.all(src.Children, picks.Times(l.Width), length*l.Width)
	}
	return a, err
}

func (t *taker) takeBits(a, src *column.Array, i int, picks take.Picks) {
	a.Buffers[i].Size = bits.Size(a.Len)
	backend.ReserveZeroed(&t.Plan, &a.Buffers[i].Data, bits.PaddedSize(a.Len))
	t.Later(func() error {
		job := take.CopyJob{Picks: picks, Src: src.Buffers[i].Data, SrcSize: uint64(src.Buffers[i].Size), Dst: a.Buffers[i].Data}
		t.bits = take.AppendCopy(t.bits, job, a.Len)
		return nil
	})
}

func (t *taker) takeBytes(dst *column.Buffer, src column.Buffer, picks take.Picks, size int64) {
	t.Reserve(dst, size, size+-size&(take.VectorSize-1))
	t.Later(func() error {
		t.bytes = take.AppendCopy(t.bytes, take.CopyJob{Picks: picks, Src: src.Data, SrcSize: uint64(src.Size), Dst: dst.Data}, size)
		return nil
	})
}

func (l *lists) tiles() int64 { return (l.out.Len + take.Tile - 1) / take.Tile }

// measure waits for the lengths of one level of strings and lists, and plans their contents.
func (t *taker) measure() error {
	level := t.unmeasured
	t.unmeasured = nil
	var plan backend.Plan
	for _, l := range level {
		backend.Reserve(&plan, &l.job.Starts, l.out.Len)
		backend.Reserve(&plan, &l.job.Sums, l.out.Len+1)
		backend.Reserve(&plan, &l.job.Total, l.tiles())
		backend.ReserveZeroed(&plan, &l.offsets, (l.out.Len+1)*int64(l.job.Width))
	}
	if err := t.commit(&plan); err != nil {
		return err
	}
	var jobs []take.ListsJob
	totals := make([][]uint64, len(level))
	for i, l := range level {
		for tile := range l.tiles() {
			job := l.job
			job.From, job.To = uint64(tile*take.Tile), uint64(min((tile+1)*take.Tile, l.out.Len))
			job.Total, job.Dst = job.Total.Add(tile), l.offsets
			jobs = append(jobs, job)
		}
		totals[i] = backend.Read(t.Queue, l.job.Total, int(l.tiles()))
	}
	backend.Run(t.Queue, take.Measure, jobs)
	if err := t.Queue.Wait(); err != nil {
		return err
	}
	next := jobs
	for i, l := range level {
		var length uint64
		for _, total := range totals[i] {
			next[0].Before, next, length = length, next[1:], length+total
		}
		if err := t.contents(l, int64(length)); err != nil {
			return err
		}
	}
	backend.Run(t.Queue, take.Place, jobs)
	return nil
}

func (t *taker) contents(l *lists, length int64) (err error) {
	offsets := &l.out.Buffers[column.OffsetsBuffer]
	size := (l.out.Len + 1) * int64(l.job.Width)
	t.Reserve(offsets, size, size)
	t.Later(func() error {
		t.Queue.Copy(offsets.Data, l.offsets, size)
		return nil
	})
	picks := take.Picks{Starts: l.job.Starts, Sums: l.job.Sums, Runs: uint64(l.out.Len), Scale: 1}
	if len(l.src.Children) == 0 {
		t.takeBytes(&l.out.Buffers[column.BytesBuffer], l.src.Buffers[column.BytesBuffer], picks, length)
	}
	l.out.Children, err = t.all(l.src.Children, picks, length)
	return err
}
