// Package selection finds the rows of batches that pass a filter, on the device that holds them.
package selection

import (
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
type Filter struct{ table *table }

// New prepares a filter's tests.
func New(bound *predicate.Bound) *Filter { return &Filter{newTable(bound.Tests())} }

// Batch is some rows, and what is left of the filter for them. That has no test that New did not see.
type Batch struct {
	*column.Batch
	Bound *predicate.Bound
}

// Match returns a bitmap for each batch, of the rows that pass. It launches each stage once for
// all, and waits. After an error the queue must be closed.
func (f *Filter) Match(q backend.Queue, batches []Batch) ([][]uint64, error) {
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
		s.Run(q)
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
		m.searchOf[t] = search.New(&m.plan, t.Pattern)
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
