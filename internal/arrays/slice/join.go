package slice

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/device/transfer"
	"github.com/pqgpu/parquet-gpu/internal/stages/bits"
	"github.com/pqgpu/parquet-gpu/internal/stages/gather"
)

// ErrTooLarge is the error for rows that their type's offsets cannot count together.
var ErrTooLarge = errors.New("the rows do not fit in one array")

const mostOffset = math.MaxInt32

// elements is elements [from, to) of an array.
type elements struct {
	*column.Array
	from, to int64
}

// join plans an array of the elements of several, which are of one type.
func (s *slicer) join(parts []elements) (*column.Array, error) {
	if len(parts) == 1 && !s.options.AlwaysUnify {
		return s.rows(parts[0].Array, parts[0].from, parts[0].to)
	}
	l, err := column.LayoutOf(parts[0].Type)
	if err != nil {
		return nil, err
	}
	a := s.Array(parts[0].Type, total(parts), l)
	if l.Kind != column.NullKind && a.Len > 0 && slices.ContainsFunc(parts, func(p elements) bool { return p.Nulls > 0 }) {
		s.joinBits(a, parts, column.ValidityBuffer)
		s.counted = append(s.counted, a)
	}
	switch {
	case l.Kind == column.BoolKind:
		s.joinBits(a, parts, column.ValuesBuffer)
	case parts[0].Dictionary != nil:
		err = s.joinDictionaries(a, parts, l.Width)
	case l.Kind == column.FixedKind:
		s.joinBytes(a, scaled(parts, l.Width), column.ValuesBuffer)
	case l.Kind == column.ViewKind:
		s.joinViews(a, parts)
	case l.Kind == column.BinaryKind, l.Kind == column.ListKind:
		s.joinVariable(a, parts, l)
	default:
		err = s.joinChildren(a, scaled(parts, l.Width))
	}
	return a, err
}

func total(parts []elements) (n int64) {
	for _, p := range parts {
		n += p.to - p.from
	}
	return n
}

func scaled(parts []elements, by int64) []elements {
	parts = slices.Clone(parts)
	for i := range parts {
		parts[i].from, parts[i].to = parts[i].from*by, parts[i].to*by
	}
	return parts
}

// joinChildren takes parts whose ranges are those of their children.
func (s *slicer) joinChildren(a *column.Array, parts []elements) error {
	for i := range parts[0].Children {
		below := slices.Clone(parts)
		for j := range below {
			below[j].Array = parts[j].Children[i]
		}
		child, err := s.join(below)
		if a.Children = append(a.Children, child); err != nil {
			return err
		}
	}
	return nil
}

// joinBytes takes parts whose ranges are bytes of buffer i.
func (s *slicer) joinBytes(a *column.Array, parts []elements, i int) {
	s.Reserve(&a.Buffers[i], total(parts), total(parts))
	s.Later(func() error {
		at := a.Buffers[i].Data
		for _, p := range parts {
			s.copy(at, p.Buffers[i].Data.Add(p.from), p.to-p.from)
			at = at.Add(p.to - p.from)
		}
		return nil
	})
}

// copy is the queue's Copy, which on the CPU would use only one core.
func (s *slicer) copy(dst, src kernel.Ptr[byte], size int64) {
	if s.Queue.Device().IsGPU() {
		s.Queue.Copy(dst, src, size)
		return
	}
	const tile = 1 << 20
	for at := int64(0); at < size; at += tile {
		s.copies = append(s.copies, transfer.Job{Dst: dst.Add(at), Src: src.Add(at), Size: uint32(min(tile, size-at))})
	}
}

// onesBits is the length of the bitmap that stands in for one that an array without nulls lacks.
const onesBits = 1 << 15

func (s *slicer) joinBits(a *column.Array, parts []elements, i int) {
	a.Buffers[i].Size = bits.Size(a.Len)
	backend.ReserveZeroed(&s.Plan, &a.Buffers[i].Data, bits.PaddedSize(a.Len))
	if s.ones == nil {
		s.ones = new(kernel.Ptr[byte])
		backend.Reserve(&s.Plan, s.ones, onesBits/8)
		s.Later(func() error {
			s.Queue.Write(*s.ones, bytes.Repeat([]byte{0xff}, onesBits/8))
			return nil
		})
	}
	s.Later(func() error {
		var at uint64
		for _, p := range parts {
			for from := p.from; from < p.to; from += onesBits {
				count := min(p.to-from, onesBits)
				job := gather.FixedJob{
					Source: gather.Source{Data: *s.ones, Size: onesBits / 8}, Span: gather.Span{First: at, To: at + uint64(count)},
					Out: a.Buffers[i].Data, Conversion: gather.Bool,
				}
				if i != column.ValidityBuffer || p.Nulls > 0 {
					job.Source, job.Span.Value = gather.Source{Data: p.Buffers[i].Data.Add(from / 8), Size: uint64(bits.Size(from%8 + count))}, uint32(from%8)
				}
				s.gathers, at = gather.AppendFixed(s.gathers, job), job.Span.To
			}
		}
		return nil
	})
}

// joinViews gives an array the data buffers of all of its parts.
func (s *slicer) joinViews(a *column.Array, parts []elements) {
	s.sharesViews = true
	s.Reserve(&a.Buffers[column.ViewsBuffer], a.Len*gather.ViewSize, a.Len*gather.ViewSize)
	s.Later(func() error {
		at := kernel.Ptr[gather.View](a.Buffers[column.ViewsBuffer].Data)
		for _, p := range parts {
			views := kernel.Ptr[gather.View](p.Buffers[column.ViewsBuffer].Data).Add(p.from)
			s.views = gather.AppendJoinViews(s.views, at, views, p.to-p.from, len(a.Buffers)-column.DataBuffers)
			at, a.Buffers = at.Add(p.to-p.from), append(a.Buffers, p.Buffers[column.DataBuffers:]...)
		}
		return nil
	})
}

// joinVariable plans strings or lists, whose extents only the device knows.
func (s *slicer) joinVariable(a *column.Array, parts []elements, l column.Layout) {
	ends := make([][2][8]byte, len(parts)) // Offsets are not negative, so narrow ones widen with zeros.
	for i, p := range parts {
		s.Queue.Read(ends[i][0][:l.Width], p.Buffers[column.OffsetsBuffer].Data.Add(p.from*l.Width))
		s.Queue.Read(ends[i][1][:l.Width], p.Buffers[column.OffsetsBuffer].Data.Add(p.to*l.Width))
	}
	below, offsets := slices.Clone(parts), &a.Buffers[column.OffsetsBuffer]
	s.Reserve(offsets, (a.Len+1)*l.Width, (a.Len+1)*l.Width)
	s.Later(func() error {
		s.Queue.Zero(offsets.Data, l.Width)
		at, before := offsets.Data.Add(l.Width), int64(0)
		for i, p := range parts {
			src := p.Buffers[column.OffsetsBuffer].Data.Add((p.from + 1) * l.Width)
			s.rebases = bits.AppendRebase(s.rebases, at, src, p.to-p.from, l.Width, below[i].from-before)
			at, before = at.Add((p.to-p.from)*l.Width), before+below[i].to-below[i].from
		}
		return nil
	})
	s.afterRead = append(s.afterRead, func() error {
		for i := range below {
			below[i].from, below[i].to = int64(binary.LittleEndian.Uint64(ends[i][0][:])), int64(binary.LittleEndian.Uint64(ends[i][1][:]))
		}
		if l.Width == 4 && total(below) > mostOffset {
			return fmt.Errorf("%w with 32-bit offsets", ErrTooLarge)
		}
		if l.Kind == column.BinaryKind {
			s.joinBytes(a, below, column.BytesBuffer)
		}
		return s.joinChildren(a, below)
	})
}
