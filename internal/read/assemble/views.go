package assemble

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/stages/gather"
)

// dataBuffer is one that the views of an array point into. It is one of three things:
// an Arrow buffer that holds pages, a copy of a dictionary, or the strings of some segments end to end.
type dataBuffer struct {
	column.Buffer
	pages      *memory.Buffer
	dictionary *measure.Page
}

// holder returns the pages or the dictionary that hold a segment's strings, or else the zero dataBuffer.
func holder(s *measure.Segment) dataBuffer {
	p, dictionary := s.Page, s.Page.Chunk.Dictionary
	if p.Chunk.Shared == nil || s.Values() == 0 {
		return dataBuffer{}
	}
	if pages := p.HostBuffer(); pages != nil {
		return dataBuffer{Buffer: column.Buffer{Size: int64(pages.Len())}, pages: pages}
	}
	if p.Indexed() {
		return dataBuffer{Buffer: column.Buffer{Size: int64(dictionary.Source().Size)}, dictionary: dictionary}
	}
	return dataBuffer{}
}

// dataBuffers returns those of a view array, and the index of each segment's. Strings stay where they
// are if they are worth half of what that keeps alive. So a few rows do not keep their pages.
func dataBuffers(segments []measure.Segment) (buffers []dataBuffer, indices []int) {
	const lengthSize = 4 // that a page has before each string
	used := map[dataBuffer]int64{}
	for i := range segments {
		s := &segments[i]
		used[holder(s)] += int64(min(s.Bytes(), math.MaxUint32)) + lengthSize*int64(s.Values())
	}
	places := map[dataBuffer]int{}
	for i := range segments {
		h, gathered := holder(&segments[i]), int64(0)
		if h.Size == 0 || h.Size > min(2*used[h], math.MaxInt32) {
			h, gathered = dataBuffer{}, int64(min(segments[i].Bytes(), huge))
		}
		at, ok := places[h]
		if !ok || buffers[at].Size+gathered > math.MaxInt32 {
			at, buffers = len(buffers), append(buffers, h)
			places[h] = at
		}
		buffers[at].Size += gathered
		indices = append(indices, at)
	}
	return buffers, indices
}

func (s *sizer) views(segments []measure.Segment, slots uint64) {
	s.add(slots, gather.ViewSize)
	buffers, indices := dataBuffers(segments)
	for _, buffer := range buffers {
		s.add(uint64(buffer.Size), 1)
	}
	for i, at := range indices {
		s.limit(uint64(buffers[at].Size), false, segments[i:])
	}
}

func (b *builder) views(array *column.Array, t arrow.DataType, to target) {
	out := b.addBuffer(array, array.Len*gather.ViewSize, false)
	buffers, indices := dataBuffers(to.segments)
	for i := range buffers {
		if buffers[i].pages == nil {
			backend.Reserve(b.out, &buffers[i].Data, buffers[i].Size)
		}
	}
	status := b.newStatuses(to.segments)
	b.later(func() {
		for i := range buffers {
			switch buffer := &buffers[i]; {
			case buffer.pages != nil:
				buffer.Data = array.Block.Adopt(buffer.pages)
			case buffer.dictionary != nil:
				b.q.Copy(buffer.Data, buffer.dictionary.Source().Data, buffer.Size)
			}
			array.Buffers = append(array.Buffers, buffers[i].Buffer)
		}
		filled := make([]uint32, len(buffers))
		for i, span := range to.spans() {
			s, at := &to.segments[i], indices[i]
			job := gather.ViewsJob{Source: s.Page.Source(), Span: span, Out: kernel.Ptr[gather.View](out.Data), Buffer: uint32(at)}
			switch buffer := &buffers[at]; {
			case buffer.pages != nil:
				job.Start = uint32(job.Source.Data - job.Source.Data.Mapping())
			case buffer.dictionary == nil:
				job.Start, filled[at] = filled[at], filled[at]+uint32(s.Bytes())
				chars := buffer.Data.Add(int64(job.Start))
				b.gatherChars(s, chars, t, b.status(status+i))
				job.Source, job.Span.Value = s.Gathered(chars), 0
			}
			b.viewJobs = gather.AppendViews(b.viewJobs, job)
		}
	})
}

// constantViews plans the buffers of an array of one string.
func (b *builder) constantViews(array *column.Array, value []byte) {
	out, data := b.addBuffer(array, array.Len*gather.ViewSize, false), b.addBuffer(array, int64(len(value)), false)
	b.later(func() { b.q.Write(data.Data, value) })
	var view arrow.ViewHeader
	view.SetBytes(value)
	b.repeat(out, array.Len, kernel.Bytes([]arrow.ViewHeader{view}))
}
