package pqarrow

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
)

// span is slots [from, to) of an array that has no offset.
type span struct {
	data     arrow.ArrayData
	from, to int
}

func (s span) len() int      { return s.to - s.from }
func (s span) isWhole() bool { return s.len() == s.data.Len() }

// joiner makes arrays out of spans. One span shares its values with the result, and
// several are copied on all cores.
//
// array.NewSlice would not do for one span. arrow-go's reader never gives an array
// with an offset, or a child longer than its parent needs, and programs rely on that:
// iceberg-go reuses a struct's validity bitmap from its first bit.
type joiner struct {
	mem         memory.Allocator
	alwaysCopy  bool // share nothing but dictionaries
	alwaysUnify bool // the spans' dictionaries may repeat entries
	jobs        []func()
}

// jobSize is the bytes that make a copy worth handing to another core.
const jobSize = 1 << 20

var errTooLarge = errors.New("the rows do not fit in one array")

// join returns the spans, end to end, as data of a type that has their layout. Its
// buffers are complete after finish. The spans must last until then.
func (j *joiner) join(t arrow.DataType, spans []span) (_ arrow.ArrayData, err error) {
	length, queued := 0, len(j.jobs)
	for _, s := range spans {
		length += s.len()
	}
	storage := schema.Storage(t)
	if storage.ID() == arrow.NULL {
		return array.NewData(t, length, []*memory.Buffer{nil}, nil, length, 0), nil
	}
	buffers, nulls := make([]*memory.Buffer, 1, 3), countNulls(spans)
	var children []arrow.ArrayData
	var dictionary arrow.ArrayData
	defer func() {
		if err != nil { // Those jobs would write to what is released here.
			j.jobs = j.jobs[:queued]
		}
		releaseAll(children)
		for _, buffer := range buffers {
			if buffer != nil {
				buffer.Release()
			}
		}
	}()
	if nulls > 0 {
		buffers[0] = j.bits(spans, 0, length)
	}
	switch storage := storage.(type) {
	case *arrow.BooleanType:
		buffers = append(buffers, j.bits(spans, 1, length))
	case *arrow.DictionaryType:
		buffers = append(buffers, nil)
		if buffers[1], dictionary, err = j.dictionary(storage, spans, length); err == nil {
			defer dictionary.Release()
		}
	case arrow.FixedWidthDataType:
		buffers = append(buffers, j.values(spans, 1, storage.Bytes()))
	case *arrow.StructType:
		children, err = j.children(storage, spans, 1)
	case *arrow.FixedSizeListType:
		children, err = j.children(storage, spans, int(storage.Len()))
	default: // strings, lists and maps
		buffers = append(buffers, nil)
		if buffers[1], spans, err = j.offsets(storage, spans, length); err != nil {
			return nil, err
		}
		if nested, ok := storage.(arrow.NestedType); ok {
			children, err = j.children(nested, spans, 1)
		} else {
			buffers = append(buffers, j.values(spans, 2, 1))
		}
	}
	if err != nil {
		return nil, err
	}
	data := array.NewData(t, length, buffers, children, nulls, 0)
	if dictionary != nil {
		data.SetDictionary(dictionary)
	}
	return data, nil
}

// finish runs the copies that were put off.
func (j *joiner) finish() error {
	return parallel.For(len(j.jobs), func(i int) error {
		j.jobs[i]()
		return nil
	})
}

// each works through n items of a width, now if they are few.
func (j *joiner) each(n, width int, work func(from, to int)) {
	if n*width < jobSize/16 {
		work(0, n)
		return
	}
	for from, step := 0, jobSize/width; from < n; from += step {
		j.jobs = append(j.jobs, func() { work(from, min(from+step, n)) })
	}
}

func (j *joiner) shares(spans []span) bool { return len(spans) == 1 && !j.alwaysCopy }

// allocate returns bytes that may hold anything.
func (j *joiner) allocate(size int) *memory.Buffer { return hostmem.NewBuffer(j.mem, size) }

func retained(buffer *memory.Buffer) *memory.Buffer {
	buffer.Retain()
	return buffer
}

func countNulls(spans []span) (nulls int) {
	for _, s := range spans {
		if s.isWhole() {
			nulls += s.data.NullN()
		} else if s.data.NullN() > 0 {
			nulls += s.len() - bitutil.CountSetBits(s.data.Buffers()[0].Bytes(), s.from, s.len())
		}
	}
	return nulls
}

// bits joins bitmaps. One that is absent is all ones.
func (j *joiner) bits(spans []span, index, length int) *memory.Buffer {
	if j.shares(spans) && spans[0].isWhole() {
		return retained(spans[0].data.Buffers()[index])
	}
	out, at := j.allocate(int(bitutil.BytesForBits(int64(length)))), 0
	clear(out.Bytes())
	for _, s := range spans {
		if in := s.data.Buffers()[index]; in != nil {
			bitutil.CopyBitmap(in.Bytes(), s.from, s.len(), out.Bytes(), at)
		} else {
			bitutil.SetBitsTo(out.Bytes(), int64(at), int64(s.len()), true)
		}
		at += s.len()
	}
	return out
}

// values joins buffers of items that have a width.
func (j *joiner) values(spans []span, index, width int) *memory.Buffer {
	if j.shares(spans) {
		s := spans[0]
		return memory.SliceBuffer(s.data.Buffers()[index], s.from*width, s.len()*width)
	}
	size := 0
	for _, s := range spans {
		size += s.len() * width
	}
	out := j.allocate(size)
	rest := out.Bytes()
	for _, s := range spans {
		dst, src := rest, s.data.Buffers()[index].Bytes()[s.from*width:s.to*width]
		j.each(len(src), 1, func(from, to int) { copy(dst[from:], src[from:to]) })
		rest = rest[len(src):]
	}
	return out
}

// children joins the children of spans, which have size slots for each of theirs. The
// caller releases them, after an error too.
func (j *joiner) children(t arrow.NestedType, spans []span, size int) ([]arrow.ArrayData, error) {
	children, inner := make([]arrow.ArrayData, 0, t.NumFields()), make([]span, len(spans))
	for i, field := range t.Fields() {
		for k, s := range spans {
			inner[k] = span{s.data.Children()[i], s.from * size, s.to * size}
		}
		child, err := j.join(field.Type, inner)
		if err != nil {
			return children, err
		}
		children = append(children, child)
	}
	return children, nil
}

// offsets joins offsets so that they start at 0. It returns the bytes or the elements
// that each span covers.
func (j *joiner) offsets(t arrow.DataType, spans []span, length int) (*memory.Buffer, []span, error) {
	if t.Layout().Buffers[1].ByteWidth == arrow.Int64SizeBytes {
		return joinOffsets[int64](j, spans, length, math.MaxInt)
	}
	return joinOffsets[int32](j, spans, length, math.MaxInt32)
}

func joinOffsets[T int32 | int64](j *joiner, spans []span, length, limit int) (*memory.Buffer, []span, error) {
	covered, total := make([]span, len(spans)), 0
	for i, s := range spans {
		in := arrow.GetData[T](s.data.Buffers()[1].Bytes())
		covered[i] = span{s.data, int(in[s.from]), int(in[s.to])}
		total += covered[i].len()
	}
	if total > limit {
		return nil, nil, fmt.Errorf("%w with 32-bit offsets (see %s and BatchSize)", errTooLarge, forceLarge)
	}
	width := len(arrow.GetBytes([]T{0}))
	if j.shares(spans) && spans[0].from == 0 {
		return memory.SliceBuffer(spans[0].data.Buffers()[1], 0, (length+1)*width), covered, nil
	}
	out := j.allocate((length + 1) * width)
	rest, start := arrow.GetData[T](out.Bytes()), 0
	for i, s := range spans {
		dst, src, shift := rest, arrow.GetData[T](s.data.Buffers()[1].Bytes())[s.from:], T(start-covered[i].from)
		j.each(s.len(), width, func(from, to int) {
			dst := dst[from:to]
			for k, offset := range src[from:to] {
				dst[k] = offset + shift
			}
		})
		rest, start = rest[s.len():], start+covered[i].len()
	}
	rest[0] = T(total)
	return out, covered, nil
}
