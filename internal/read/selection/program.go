package selection

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/internal/stages/filter"
	"github.com/pqgpu/parquet-gpu/internal/stages/search"
)

// program is a filter as filter.Match takes it, for the rows of a batch, the elements of its lists or the entries of a dictionary.
type program struct {
	*matching
	rows    int64
	tests   []filter.Test // until they are written, their Edges count from the start of the table's
	first   uint32
	round   int // of launches. It comes after those of the programs whose masks it tests.
	testsAt kernel.Ptr[filter.Test]
	mask    kernel.Ptr[uint32]
}

// filter adds tests that send a slot of an array on to pass or to fail, and returns the first.
// A test must know where it leads, so the last comes first.
func (p *program) filter(b *predicate.Bound, a *column.Array, pass, fail uint32) (next uint32, err error) {
	if b.Test != nil {
		return p.field(b.Test, b.Test.Path, a, pass, fail)
	}
	undecided := &pass
	if b.Any {
		undecided = &fail
	}
	for _, operand := range slices.Backward(b.Operands) {
		if *undecided, err = p.filter(operand, a, pass, fail); err != nil {
			return 0, err
		}
	}
	return *undecided, nil
}

// field tests each array on a path for null, and then the value, so that nothing
// under a null is ever looked at.
func (p *program) field(t *predicate.Test, path []string, a *column.Array, pass, fail uint32) (next uint32, err error) {
	null := choose(t.Null, pass, fail)
	switch {
	case a.Nulls == a.Len:
		return null, nil
	case len(path) > 0:
		i := slices.IndexFunc(fieldsOf(a.Type), func(f arrow.Field) bool { return f.Name == path[0] })
		if i < 0 {
			return 0, fmt.Errorf("filter: the batch has no column %q", strings.Join(t.Path, "."))
		}
		next, err = p.field(t, path[1:], a.Children[i], pass, fail)
	case t.Elements != nil:
		next, err = p.elements(t.Elements, a, pass, fail)
	case t.Length:
		lengths := listTest(a)
		lengths.Kind, lengths.Edges, lengths.Count = filter.Length, lengths.Edges.Add(p.starts[t]), uint32(len(t.Values.Edges))
		next = p.add(lengths, column.Buffer{}, choose(t.Values.Lowest, pass, fail), choose(t.Values.Lowest, fail, pass))
	case t.Compares() && predicate.DomainOf(a.Type) != t.Domain:
		err = fmt.Errorf("filter: column %q is a %s, which the filter was not checked against", strings.Join(t.Path, "."), a.Type)
	case a.Dictionary != nil:
		via := filter.Test{Indices: a.Buffers[1].Data, IndexWidth: uint32(a.Buffers[1].Size / a.Len)}
		next = p.validity(via, a.Dictionary, p.entry(via, t, a, pass, fail), null)
	default:
		next = p.value(filter.Test{}, t, a, pass, fail)
	}
	return p.validity(filter.Test{}, a, next, null), err
}

// elements runs filters over all elements of an array of lists, and then tests each list's part of their masks.
func (p *program) elements(e *predicate.Elements, lists *column.Array, pass, fail uint32) (next uint32, err error) {
	none, some, elements := choose(e.None, pass, fail), choose(e.Some, pass, fail), lists.Children[0]
	if elements.Len == 0 {
		return none, nil
	} else if elements.Len > math.MaxInt32 {
		return 0, fmt.Errorf("filter: a row has over %d elements", math.MaxInt32)
	}
	where := p.newProgram(elements.Len)
	if where.first, err = where.filter(e.Where, elements, filter.Accept, filter.Reject); err == nil && e.Last != nil {
		last := p.newProgram(elements.Len)
		last.first, err = last.filter(e.Last, elements, filter.Accept, filter.Reject)
		some = p.some(lists, where, last, fail, some)
	}
	return p.some(lists, where, nil, none, some), err
}

// some tests whether a list has an element in one mask, and with another mask whether the last such is in that too.
func (p *program) some(lists *column.Array, where, last *program, no, yes uint32) uint32 {
	if no == yes {
		return no
	}
	test := listTest(lists)
	test.Kind = filter.Some
	at := p.bit(test, &where.mask, where.rows, no, yes)
	if p.after(where); last != nil {
		p.after(last)
		p.later = append(p.later, func() { p.tests[at].Keys = kernel.Ptr[byte](last.mask) })
	}
	return at
}

func (p *program) after(earlier *program) { p.round = max(p.round, earlier.round+1) }

func listTest(lists *column.Array) filter.Test {
	layout, _ := column.LayoutOf(lists.Type)
	test := filter.Test{Entries: uint64(lists.Len), Width: uint32(layout.Width)}
	if layout.Kind == column.ListKind {
		test.Offsets = lists.Buffers[column.OffsetsBuffer].Data
	}
	return test
}

func (p *program) validity(test filter.Test, a *column.Array, valid, null uint32) uint32 {
	switch a.Nulls {
	case a.Len:
		return null
	case 0:
		return valid
	}
	return p.add(test, a.Buffers[0], null, valid)
}

// entry tests each entry of a dictionary once, unless they outnumber the rows.
func (p *program) entry(via filter.Test, t *predicate.Test, a *column.Array, pass, fail uint32) uint32 {
	entries := a.Dictionary
	if len(t.Values.Edges) == 0 || entries.Len > a.Len || entries.Len == 0 {
		return p.value(via, t, entries, pass, fail)
	}
	each := p.newProgram(entries.Len)
	each.first = each.value(filter.Test{}, t, entries, filter.Accept, filter.Reject)
	p.after(each)
	return p.bit(via, &each.mask, entries.Len, fail, pass)
}

// bit tests a bitmap that does not yet have an address.
func (p *program) bit(test filter.Test, bitmap *kernel.Ptr[uint32], count int64, zero, one uint32) uint32 {
	if zero == one {
		return zero
	}
	at := p.add(test, column.Buffer{Size: (count + 7) / 8}, zero, one)
	p.later = append(p.later, func() { p.tests[at].Data = kernel.Ptr[byte](*bitmap) })
	return at
}

func (p *program) value(test filter.Test, t *predicate.Test, a *column.Array, pass, fail uint32) uint32 {
	even, odd := choose(t.Values.Lowest, pass, fail), choose(t.Values.Lowest, fail, pass)
	switch {
	case t.Pattern != nil && a.Len > 0:
		return p.bit(test, p.search(t).Add(stringsOf(a)), a.Len, choose(t.Unlike, pass, fail), choose(t.Unlike, fail, pass))
	case len(t.Values.Edges) == 0:
		return even
	case t.Domain.Order == predicate.Boolean:
		return p.add(test, a.Buffers[1], choose(t.Values.Has("\x00"), pass, fail), choose(t.Values.Has("\x01"), pass, fail))
	}
	test.Kind, test.Entries = kindOf(t.Domain), uint64(a.Len)
	switch storage := column.Storage(a.Type).(type) {
	case arrow.FixedWidthDataType:
		test.Width, test.Infinity = uint32(storage.BitWidth()/8), t.Domain.Infinity()
	case arrow.OffsetsDataType:
		test.Width, test.Offsets = uint32(storage.OffsetTypeTraits().BytesRequired(1)), a.Buffers[1].Data
	}
	test.Edges, test.Count = test.Edges.Add(p.starts[t]), uint32(len(t.Values.Edges))
	return p.add(test, a.Buffers[len(a.Buffers)-1], even, odd)
}

func (p *program) add(test filter.Test, data column.Buffer, even, odd uint32) uint32 {
	if even == odd {
		return even
	}
	test.Data, test.Size, test.Even, test.Odd = data.Data, uint64(data.Size), even, odd
	p.tests = append(p.tests, test)
	return uint32(len(p.tests) - 1)
}

func choose(condition bool, yes, no uint32) uint32 {
	if condition {
		return yes
	}
	return no
}

func stringsOf(a *column.Array) search.Strings {
	data := a.Buffers[len(a.Buffers)-1]
	s := search.Strings{Data: data.Data, Size: uint64(data.Size), Count: uint32(a.Len)}
	switch storage := column.Storage(a.Type).(type) {
	case arrow.FixedWidthDataType:
		s.Width = uint32(storage.Bytes())
	case arrow.OffsetsDataType:
		s.Width, s.Offsets = uint32(storage.OffsetTypeTraits().BytesRequired(1)), a.Buffers[1].Data
	}
	return s
}

func fieldsOf(t arrow.DataType) []arrow.Field {
	if nested, ok := column.Storage(t).(arrow.NestedType); ok {
		return nested.Fields()
	}
	return nil
}
