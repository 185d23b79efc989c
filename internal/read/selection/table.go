package selection

import (
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/internal/stages/filter"
)

// table has the edges of a filter's tests as filter.Match takes them. It is built once
// for all batches, since a list may have a million values.
type table struct {
	edges  []uint64
	keys   []byte
	starts map[*predicate.Test]int64 // in edges
}

func newTable(tests []*predicate.Test) *table {
	t := &table{starts: map[*predicate.Test]int64{}}
	for _, test := range tests {
		if len(test.Values.Edges) > 0 {
			t.starts[test] = int64(len(t.edges))
			t.add(test.Values.Edges, kindOf(test.Domain))
		}
	}
	return t
}

func (t *table) add(edges []string, kind filter.Kind) {
	if kind >= filter.Wide {
		t.edges = append(t.edges, uint64(len(t.keys)))
	}
	for _, edge := range edges {
		var entry uint64
		if kind >= filter.Wide {
			t.keys = append(t.keys, edge...)
			entry = uint64(len(t.keys))
		} else {
			for _, b := range []byte(edge) {
				entry = entry<<8 | uint64(b)
			}
		}
		t.edges = append(t.edges, entry)
	}
}

func kindOf(d predicate.Domain) filter.Kind {
	switch {
	case d.Order == predicate.Bytewise:
		return filter.Bytewise
	case d.Width > 8:
		return filter.Wide
	case d.Order == predicate.Float:
		return filter.Float
	case d.Order == predicate.Signed:
		return filter.Signed
	}
	return filter.Unsigned
}
