// Package prune finds the parts of a file that a filter cannot match, so that
// they need not be read. Whatever is missing, malformed, encrypted or of an
// unknown order rules nothing out.
package prune

import (
	"io"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

// Constants settles the tests of the columns that have one value, which is as in an Arrow
// buffer, or nil for a null. It returns what is left of the filter, and whether any row may match.
func Constants(b *predicate.Bound, valueAt func(path []string) (value []byte, ok bool)) (rest *predicate.Bound, may bool) {
	rest = b.Settle(func(t *predicate.Test) (passes, known bool) {
		switch value, ok := valueAt(t.Path); {
		case value == nil || !ok:
			return t.Null, ok
		case t.Length || t.Elements != nil:
			return false, false
		case !t.Compares():
			return t.Values.Lowest, true
		default:
			key, ok := littleEndianKey(t.Domain, value)
			return t.Passes([]byte(key)), ok
		}
	})
	return rest, rest.Holds(func(*predicate.Test) bool { return true })
}

// Rows returns the ranges of a row group that may match, ascending and apart,
// after statistics, bloom filters and the page index. It reads in one round, or
// in two for large bloom filters. A request costs as much as some bytes do. Only a failed read is an error.
func Rows(b *predicate.Bound, f *footer.File, tree *schema.Tree, rowGroup int, r io.ReaderAt, requestCost int64) ([]Range, error) {
	g := newGroup(f, tree, rowGroup)
	if !g.mayMatch(b) {
		return nil, nil
	}
	tests, reads := b.Tests(), newReads(f, r)
	for _, t := range tests {
		if c := g.column(t); c != nil && !c.encrypted && t.Pattern == nil && c.whole.mayPass(t) {
			c.wantIndex(reads)
			c.wantBloom(reads, t, requestCost)
		}
	}
	if err := reads.finish(); err != nil {
		return nil, err
	}
	for _, c := range g.columns {
		if c != nil {
			c.noteIndex()
		}
	}
	return g.ranges(b), nil
}

// group is what is known about a row group.
type group struct {
	file    *footer.File
	tree    *schema.Tree
	index   int
	columns map[*schema.Node]*column
}

func newGroup(f *footer.File, tree *schema.Tree, index int) *group {
	return &group{f, tree, index, map[*schema.Node]*column{}}
}

// column returns the column that a test is about, or nil if there is none to learn from.
func (g *group) column(t *predicate.Test) *column {
	node := nodeAt(g.tree, t.Path)
	if node == nil {
		return nil
	}
	c, ok := g.columns[node]
	if !ok {
		if c = notedColumnOf(g.file, keyOf(node)).chunk(g.file, g.index, node).column; c != nil {
			c = new(*c) // It takes in what this read fetches.
		}
		g.columns[node] = c
	}
	if !c.tellsOf(t) {
		return nil
	}
	return c
}

// nodeAt returns the leaf at a path, or nil.
func nodeAt(tree *schema.Tree, path []string) *schema.Node {
	node := tree.At(path)
	if node == nil || node.Leaf == nil {
		return nil
	}
	return node
}

// tellsOf reports whether there is anything to learn about a test from a column, which may be nil.
func (c *column) tellsOf(t *predicate.Test) bool {
	return c != nil && (!t.Compares() || c.domain == t.Domain) && (!t.Values.Empty() || t.Null || !c.mayOverflow())
}

func (g *group) mayMatch(b *predicate.Bound) bool {
	return g.file.Rows(g.index) > 0 && b.Holds(func(t *predicate.Test) bool {
		c := g.column(t)
		return c == nil || c.whole.mayPass(t)
	})
}

func (g *group) ranges(b *predicate.Bound) (ranges []Range) {
	all := []Range{{0, g.file.Rows(g.index)}}
	switch {
	case b.Test != nil:
		if c := g.column(b.Test); c != nil {
			return c.ranges(b.Test)
		}
		return all
	case b.Any:
		for _, operand := range b.Operands {
			ranges = append(ranges, g.ranges(operand)...)
		}
		return union(ranges)
	}
	for _, operand := range b.Operands {
		all = intersection(all, g.ranges(operand))
	}
	return all
}
