// Package selection finds the rows of batches that pass a filter, on the device that holds them.
package selection

import (
	"cmp"
	"context"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/internal/stages/filter"
	"github.com/pqgpu/parquet-gpu/internal/stages/search"
)

// MaxRows is the most rows in a batch.
const MaxRows = 1 << 24

// Filter has what the batches of a read share. Any number of goroutines may use it at once.
type Filter struct {
	table      *table
	fixed      int64 // bytes that any call to Match takes
	bitsPerRow int64
}

// New prepares a filter's tests.
func New(bound *predicate.Bound) *Filter {
	f := &Filter{table: newTable(bound.Tests()), bitsPerRow: 2} // the result, on the device and on the host
	f.fixed = int64(8*len(f.table.edges) + len(f.table.keys))
	var scratch int64
	for _, t := range bound.Tests() {
		if f.bitsPerRow++; t.Pattern != nil { // Each may have a bitmap of rows or of a dictionary's entries.
			f.fixed, scratch = f.fixed+search.PatternSize(t.Pattern), search.ScratchBits
		}
	}
	f.bitsPerRow += scratch
	return f
}

// Memory returns about the most that Match allocates for some rows.
func (f *Filter) Memory(rows int64) int64 { return f.fixed + rows*f.bitsPerRow/8 }

// MostRows returns how many rows Match can take in about some bytes, beyond those of the filter itself.
func (f *Filter) MostRows(bytes int64) int64 { return min(max(bytes/f.bitsPerRow*8, 64), MaxRows) }

// Batch is some rows, and what is left of the filter for them. That has no test that New did not see.
type Batch struct {
	*column.Batch
	Bound *predicate.Bound
}

// Match returns a bitmap for each batch, of the rows that pass. It launches each stage once for
// all, and waits. After an error the queue must be closed.
func (f *Filter) Match(ctx context.Context, q backend.Queue, batches []Batch) ([][]uint64, error) {
	m := &matching{table: f.table}
	programs := make([]*program, len(batches))
	for i, b := range batches {
		p := m.newProgram(b.Rows)
		var err error
		p.batch, programs[i] = b.Batch, p
		if p.first, err = p.filter(b.Bound, filter.Accept, filter.Reject); err != nil {
			return nil, err
		}
	}
	block, err := m.commit(q, append(m.dictionaries, programs...))
	if err != nil {
		return nil, err
	}
	defer block.Release()
	for _, s := range m.searches {
		if s.Run(q); ctx.Err() != nil { // On the CPU each is a pass over the strings.
			return nil, cmp.Or(q.Wait(), context.Cause(ctx))
		}
	}
	run(q, m.dictionaries)
	run(q, programs)
	masks := make([][]uint64, len(programs))
	for i, p := range programs {
		masks[i] = make([]uint64, (p.rows+63)/64)
		q.Read(kernel.Bytes(masks[i])[:(p.rows+31)/32*4], kernel.Ptr[byte](p.mask))
	}
	return masks, q.Wait()
}

// matching is what the batches of one call share.
type matching struct {
	*table
	plan         backend.Plan
	scratch      search.Scratch
	dictionaries []*program
	searches     []*search.Search
	searchOf     map[*predicate.Test]*search.Search
	later        []func() // once the plan has addresses
}

func (m *matching) newProgram(rows int64) *program {
	return &program{matching: m, rows: rows, tests: make([]filter.Test, filter.Accept+1)}
}

func (m *matching) search(t *predicate.Test) *search.Search {
	if m.searchOf[t] == nil {
		if m.searchOf == nil {
			m.searchOf = map[*predicate.Test]*search.Search{}
		}
		m.searchOf[t] = search.New(&m.plan, &m.scratch, t.Pattern)
		m.searches = append(m.searches, m.searchOf[t])
	}
	return m.searchOf[t]
}

// commit allocates all memory, and queues the upload of the programs.
func (m *matching) commit(q backend.Queue, programs []*program) (*backend.Block, error) {
	var edges kernel.Ptr[uint64]
	var keys kernel.Ptr[byte]
	backend.Reserve(&m.plan, &edges, int64(len(m.edges)))
	backend.Reserve(&m.plan, &keys, int64(len(m.keys)))
	m.scratch.Reserve(&m.plan)
	for _, p := range programs {
		backend.Reserve(&m.plan, &p.testsAt, int64(len(p.tests)))
		backend.Reserve(&m.plan, &p.mask, (p.rows+31)/32)
	}
	block, err := m.plan.Commit(q)
	if err != nil {
		return nil, err
	}
	for _, step := range m.later {
		step()
	}
	backend.Write(q, edges, m.edges)
	backend.Write(q, keys, m.keys)
	for _, p := range programs {
		for i := range p.tests {
			p.tests[i].Edges, p.tests[i].Keys = edges+p.tests[i].Edges, keys
		}
		backend.Write(q, p.testsAt, p.tests)
	}
	return block, nil
}

func run(q backend.Queue, programs []*program) {
	var jobs []filter.MatchJob
	for _, p := range programs {
		for from := int64(0); from < p.rows; from += filter.Tile {
			jobs = append(jobs, filter.MatchJob{
				Tests: p.testsAt, First: p.first, Mask: p.mask, From: uint32(from), To: uint32(min(from+filter.Tile, p.rows)),
			})
		}
	}
	backend.Run(q, filter.Match, jobs)
}
