// Package selection filters a batch exactly, on the device that holds it.
package selection

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/internal/stages/filter"
)

// Filter selects rows and fields. Any number of batches may use it at once.
type Filter struct {
	bound *predicate.Bound
	table *table
	keep  *arrow.Schema
}

// New returns a filter whose results have only the fields of keep.
func New(bound *predicate.Bound, keep *arrow.Schema) *Filter {
	return &Filter{bound, newTable(bound.Tests()), keep}
}

// Apply returns the rows that pass, which may be none.
// The result is complete and has a reference of its own; the caller keeps its
// reference to the batch. If all rows pass, the two may share their memory.
// Otherwise, on the CPU, the result's comes from mem unless that is nil.
// After an error the queue must be closed.
func (f *Filter) Apply(q backend.Queue, batch *column.Batch, mem memory.Allocator) (*column.Batch, error) {
	kept := *batch
	var fields projection
	var err error
	if kept.Columns, err = fields.arrays(batch.Columns, batch.Schema.Fields(), f.keep.Fields()); err != nil {
		return nil, err
	}
	kept.Schema = f.keep
	p, err := f.compile(batch)
	if err != nil {
		return nil, err
	}

	s := matcher{q: q, rows: batch.Rows}
	defer s.release()
	switch {
	case p.first == filter.Accept:
		s.kept = batch.Rows
	case p.first != filter.Reject && batch.Rows > 0:
		if err := s.match(p); err != nil {
			return nil, err
		}
	}
	if s.kept == batch.Rows && fields.widened == nil {
		if kept.Block != nil {
			kept.Block.Retain()
		}
		return &kept, nil
	}
	return s.take(&kept, &fields, mem)
}

// matcher finds the rows of one batch that pass.
type matcher struct {
	q          backend.Queue
	rows, kept int64
	tiles      []filter.MatchJob
	counts     []uint32 // of the rows kept in each tile
	blocks     []*backend.Block
}

func (s *matcher) commit(plan *backend.Plan) error {
	block, err := plan.Commit(s.q)
	s.blocks = append(s.blocks, block)
	return err
}

func (s *matcher) release() {
	for _, block := range s.blocks {
		block.Release()
	}
}

// match evaluates the filter to a bitmap, and waits for its counts.
func (s *matcher) match(p *program) error {
	if s.rows > math.MaxUint32 {
		return fmt.Errorf("%w: filtering %d rows at once; lower the memory limit", errors.ErrUnsupported, s.rows)
	}
	var plan backend.Plan
	var mask, counts kernel.Ptr[uint32]
	tiles := (s.rows + filter.Tile - 1) / filter.Tile
	backend.Reserve(&plan, &mask, (s.rows+31)/32)
	backend.Reserve(&plan, &counts, tiles)
	p.reserve(&plan)
	if err := s.commit(&plan); err != nil {
		return err
	}
	tests := p.write(s.q)
	for i := range tiles {
		s.tiles = append(s.tiles, filter.MatchJob{
			Tests: tests, First: p.first, Mask: mask, Kept: counts.Add(i),
			From: uint32(i * filter.Tile), To: uint32(min((i+1)*filter.Tile, s.rows)),
		})
	}
	backend.Run(s.q, filter.Match, s.tiles)
	s.counts = backend.Read(s.q, counts, len(s.tiles))
	if err := s.q.Wait(); err != nil {
		return err
	}
	for _, count := range s.counts {
		s.kept += int64(count)
	}
	return nil
}

// listRows queues the listing of the rows that passed.
func (s *matcher) listRows(out kernel.Ptr[uint32]) {
	var jobs []filter.RowsJob
	for i, tile := range s.tiles {
		if count := s.counts[i]; count > 0 {
			jobs = append(jobs, filter.RowsJob{Mask: tile.Mask, Out: out, Kept: count, From: tile.From, To: tile.To})
			out = out.Add(int64(count))
		}
	}
	backend.Run(s.q, filter.Rows, jobs)
}

// take gathers the rows that passed.
func (s *matcher) take(batch *column.Batch, fields *projection, mem memory.Allocator) (*column.Batch, error) {
	var plan backend.Plan
	var indices kernel.Ptr[uint32] // nil if the filter was settled without a bitmap
	if s.tiles != nil {
		backend.Reserve(&plan, &indices, s.kept)
	}
	fields.reserve(&plan)
	if err := s.commit(&plan); err != nil {
		return nil, err
	}
	s.listRows(indices)
	fields.queue(s.q)
	return take(s.q, batch, indices, s.kept, mem)
}
