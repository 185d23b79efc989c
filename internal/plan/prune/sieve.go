package prune

import (
	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

// Sieve rules out row groups without a request: by their footers' statistics, and by the bloom filters that earlier
// reads have noted. With notes it allocates nothing. It serves the files of one tree, in one goroutine.
type Sieve struct {
	any      bool
	operands []*Sieve

	test   *predicate.Test
	node   *schema.Node // or nil if the tree lacks the test's column, which may then hold anything
	key    columnKey
	hashes []uint64 // of the values that pass
	hashed bool

	file  *footer.File // that it last looked at
	noted *notedColumn // of that, or nil
}

// NewSieve returns that of a filter.
func NewSieve(b *predicate.Bound, tree *schema.Tree) *Sieve {
	s := &Sieve{any: b.Any, test: b.Test}
	if b.Test != nil {
		if s.node = nodeAt(tree, b.Test.Path); s.node != nil {
			s.key = keyOf(s.node)
		}
	}
	for _, operand := range b.Operands {
		s.operands = append(s.operands, NewSieve(operand, tree))
	}
	return s
}

// MayMatch reports whether a row group may have a row that passes.
func (s *Sieve) MayMatch(f *footer.File, rowGroup int) bool {
	return f.Rows(rowGroup) > 0 && s.holds(f, rowGroup)
}

func (s *Sieve) holds(f *footer.File, rowGroup int) bool {
	if s.test != nil {
		return s.node == nil || s.mayPass(f, rowGroup)
	}
	for _, operand := range s.operands {
		if operand.holds(f, rowGroup) == s.any {
			return s.any
		}
	}
	return !s.any
}

func (s *Sieve) mayPass(f *footer.File, rowGroup int) bool {
	if f != s.file {
		s.file, s.noted = f, notedColumnOf(f, s.key)
	}
	chunk, t := s.noted.chunk(f, rowGroup, s.node), s.test
	c := chunk.column
	if !c.tellsOf(t) {
		return true
	}
	if may := c.whole.mayPass(t); !may || c.whole.nulls && t.Null || t.Pattern != nil {
		return may
	}
	bloom := chunk.bloom.Load()
	if bloom != nil && !s.hashed {
		s.hashes, s.hashed = c.hashes(t), true
	}
	return bloom == nil || !bloom.lacksAll(s.hashes)
}
