// Package selection finds the rows of batches that pass a filter, on the device that holds them.
package selection

import (
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/automaton"
	"github.com/pqgpu/parquet-gpu/internal/host/like"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/internal/stages/filter"
	"github.com/pqgpu/parquet-gpu/internal/stages/search"
)

// MaxRows is the most rows in a batch.
const MaxRows = 1 << 24

// Filter has what the batches of a read share. Any number of goroutines may use it at once.
type Filter struct {
	table      *table
	automata   automata
	fixed      int64 // bytes that any call to Match takes
	bitsPerRow int64
	nested     bool // it tests the elements of lists
}

// New prepares a filter's tests. The caller must close it.
func New(bound *predicate.Bound) *Filter {
	tests := bound.AllTests()
	f := &Filter{table: newTable(tests), bitsPerRow: 2} // the result, on the device and on the host
	f.fixed = int64(8*len(f.table.edges) + len(f.table.keys))
	var scratch int64
	for _, t := range tests {
		f.bitsPerRow, f.nested = f.bitsPerRow+1, f.nested || t.Elements != nil // Each may have a bitmap of rows or of a dictionary's entries.
		switch pattern := t.Pattern.(type) {
		case *like.Pattern:
			f.fixed, scratch = f.fixed+search.PatternSize(pattern), search.ScratchBits
		case *automaton.Automaton:
			f.automata.add(pattern)
		}
	}
	f.bitsPerRow += scratch
	return f
}

// Close frees what the filter, which may be nil, keeps on devices.
func (f *Filter) Close() {
	if f != nil {
		f.automata.close()
	}
}

// Memory returns about the most that Match allocates for some rows, which take some bytes.
func (f *Filter) Memory(rows, bytes int64) int64 {
	if f.nested { // Most elements take 4 bytes or more.
		rows += bytes / 4
	}
	return f.fixed + f.automata.toUpload() + rows*f.bitsPerRow/8
}

// MostRows returns how many rows Match can take in about some bytes, beyond those of the filter itself.
func (f *Filter) MostRows(bytes int64) int64 { return min(max(bytes/f.bitsPerRow*8, 64), MaxRows) }

// Batch is some rows, and what is left of the filter for them. That has no test that New did not see.
type Batch struct {
	*column.Batch
	Bound *predicate.Bound
}

// Match returns a bitmap for each batch, of the rows that pass. It launches each stage once for
// all, and waits. After an error the queue must be closed.
func (f *Filter) Match(ctx context.Context, q backend.Queue, batches []Batch) (_ [][]uint64, err error) {
	m := &matching{table: f.table, searchOf: map[*predicate.Test]searcher{}}
	if m.uploaded, err = f.automata.on(q); err != nil {
		return nil, err
	}
	programs := make([]*program, len(batches))
	for i, b := range batches {
		rows := &column.Array{Type: arrow.StructOf(b.Schema.Fields()...), Len: b.Rows, Children: b.Columns}
		programs[i] = m.newProgram(b.Rows)
		if programs[i].first, err = programs[i].filter(b.Bound, rows, filter.Accept, filter.Reject); err != nil {
			return nil, err
		}
	}
	block, err := m.commit(q)
	if err != nil {
		return nil, err
	}
	defer block.Release()
	for _, s := range m.searches {
		if s.Run(q); ctx.Err() != nil { // On the CPU each is a pass over the strings.
			return nil, cmp.Or(q.Wait(), context.Cause(ctx))
		}
	}
	m.run(q)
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
	uploaded map[*automaton.Automaton]search.Automaton
	plan     backend.Plan
	scratch  search.Scratch
	programs []*program
	searches []searcher
	searchOf map[*predicate.Test]searcher
	later    []func() // once the plan has addresses
}

// searcher is a search.Search or a search.Scan.
type searcher interface {
	Add(search.Strings) *kernel.Ptr[uint32]
	Run(backend.Queue)
}

func (m *matching) newProgram(rows int64) *program {
	m.programs = append(m.programs, &program{matching: m, rows: rows, tests: make([]filter.Test, filter.Accept+1)})
	return m.programs[len(m.programs)-1]
}

func (m *matching) search(t *predicate.Test) searcher {
	if m.searchOf[t] == nil {
		switch pattern := t.Pattern.(type) {
		case *like.Pattern:
			m.searchOf[t] = search.New(&m.plan, &m.scratch, pattern)
		case *automaton.Automaton:
			m.searchOf[t] = search.NewScan(&m.plan, m.uploaded[pattern])
		}
		m.searches = append(m.searches, m.searchOf[t])
	}
	return m.searchOf[t]
}

// commit allocates all memory, and queues the upload of the programs.
func (m *matching) commit(q backend.Queue) (*backend.Block, error) {
	var edges kernel.Ptr[uint64]
	var keys kernel.Ptr[byte]
	backend.Reserve(&m.plan, &edges, int64(len(m.edges)))
	backend.Reserve(&m.plan, &keys, int64(len(m.keys)))
	m.scratch.Reserve(&m.plan)
	for _, p := range m.programs {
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
	for _, p := range m.programs {
		for i := range p.tests {
			if p.tests[i].Edges += edges; p.tests[i].Kind != filter.Some {
				p.tests[i].Keys = keys
			}
		}
		backend.Write(q, p.testsAt, p.tests)
	}
	return block, nil
}

// run queues a launch for each round of programs.
func (m *matching) run(q backend.Queue) {
	var rounds [][]filter.MatchJob
	for _, p := range m.programs {
		for len(rounds) <= p.round {
			rounds = append(rounds, nil)
		}
		for from := int64(0); from < p.rows; from += filter.Tile {
			rounds[p.round] = append(rounds[p.round], filter.MatchJob{
				Tests: p.testsAt, First: p.first, Mask: p.mask, From: uint32(from), To: uint32(min(from+filter.Tile, p.rows)),
			})
		}
	}
	for _, jobs := range rounds {
		backend.Run(q, filter.Match, jobs)
	}
}
