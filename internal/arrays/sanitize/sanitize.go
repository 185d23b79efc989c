// Package sanitize gives arrays the properties that libcudf assumes and Arrow does not
// promise. cudf::from_arrow_device only makes views, so it neither checks nor repairs them:
//
//   - Where a struct is null, so is each of its fields, at any depth.
//   - A null list or string is empty.
//   - A dictionary's values are not null, are distinct, and ascend.
//
// See "libcudf expects nested types to have sanitized null masks" and "Dictionary columns"
// in libcudf's developer guide. Its releases of 2026 relax the last rule, first the order
// and then the distinctness; an array that meets it suits them all.
package sanitize

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/arrays/builder"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/stages/bits"
	"github.com/pqgpu/parquet-gpu/internal/stages/gather"
	"github.com/pqgpu/parquet-gpu/internal/stages/nesting"
)

// Array returns an array of the same values and type that has those properties, complete
// and with a reference of its own. It shares every buffer that needs no change. What it
// cannot repair gives an error that matches [errors.ErrUnsupported] and names the field.
// After an error the queue must be closed.
//
// The type must be one that cuDF has. A field that is not nullable may gain nulls, and an
// ordered dictionary another order.
func Array(q backend.Queue, src *column.Array) (*column.Array, error) {
	s := sanitizer{Builder: builder.Builder{Queue: q}}
	a, err := s.array(src, place{})
	if err != nil {
		return nil, err
	}
	block, err := s.FinishCounting(s.counted, s.launch)
	if err != nil {
		return nil, err
	}
	for _, check := range s.checks {
		if err := check(); err != nil {
			block.Release()
			return nil, err
		}
	}
	block.Keep(src.Block)
	return a, nil
}

type sanitizer struct {
	builder.Builder
	counted []*column.Array // that need a null count
	reads   []func()        // follow the launches
	checks  []func() error  // of what the kernels found

	ands       [][]bits.AndJob // by depth, because a field's needs its struct's
	emptyNulls []nesting.EmptyNullsJob
	remaps     []gather.RemapJob
}

func (s *sanitizer) launch() {
	for _, jobs := range s.ands {
		backend.Run(s.Queue, bits.And, jobs)
	}
	backend.Run(s.Queue, nesting.EmptyNulls, s.emptyNulls)
	backend.Run(s.Queue, gather.Remap, s.remaps)
	for _, read := range s.reads {
		read()
	}
}

// place is what an array needs to know of those above it.
type place struct {
	path   string        // the start of an error's text
	parent *column.Array // the sanitized struct that the array is a field of, if that has nulls
	depth  int           // how many launches of bits.And lead to the parent's validity
}

func (p place) refuse(format string, args ...any) error {
	return fmt.Errorf("%s%w: %s", p.path, errors.ErrUnsupported, fmt.Sprintf(format, args...))
}

// array plans an array and those below it.
func (s *sanitizer) array(src *column.Array, at place) (*column.Array, error) {
	l, err := column.LayoutOf(src.Type)
	if err != nil {
		return nil, err
	}
	if src.Len > math.MaxInt32 {
		return nil, at.refuse("cuDF counts elements in 31 bits, and there are %d", src.Len)
	}
	a := s.Array(src.Type, src.Len, l)
	if l.Kind == column.NullKind {
		return a, nil
	}
	a.Nulls = src.Nulls
	copy(a.Buffers, src.Buffers)
	hasNulls := src.Nulls > 0 || at.parent != nil
	if at.parent != nil {
		at.depth = s.superimpose(a, at)
	}
	if hasNulls && (l.Kind == column.BinaryKind || l.Kind == column.ListKind) {
		s.checkEmptyNulls(a, l, at)
	}
	if src.Dictionary != nil {
		return a, s.dictionary(a, src.Dictionary, at)
	}

	nested, ok := column.Storage(a.Type).(arrow.NestedType)
	if !ok {
		return a, nil
	}
	below := place{}
	if hasNulls && l.Kind == column.StructKind {
		below = place{parent: a, depth: at.depth}
	}
	for i, field := range nested.Fields() {
		below.path = fmt.Sprintf("%sfield %q: ", at.path, field.Name)
		child, err := s.array(src.Children[i], below)
		if err != nil {
			return nil, err
		}
		a.Children = append(a.Children, child)
	}
	return a, nil
}
