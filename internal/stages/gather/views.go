package gather

import (
	"encoding/binary"
	"math"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// Views writes the views of a string view array. A null's is all zeros.
var Views = kernel.Stage[ViewsJob]{Kernel: "gather_views", Threads: threads, Host: views}

// JoinViews copies views into an array that has other data buffers before theirs.
var JoinViews = kernel.Stage[JoinViewsJob]{Kernel: "gather_join_views", Threads: threads, Host: joinViews}

// View is a slot of Arrow's variable-size binary view layout. A string of up to InlineSize
// bytes takes the place of all but the length, and is followed by zeros.
type View struct{ Length, Prefix, Buffer, Offset uint32 }

// The bytes of a View, and the most of a string that it holds itself.
const (
	ViewSize   = 16
	InlineSize = 12
)

// ViewsJob is some of one page's strings, which lie in one of the array's data buffers.
type ViewsJob struct {
	Source Source
	Span   Span
	Out    kernel.Ptr[View] // the array's
	Buffer uint32           // the number of the data buffer
	Start  uint32           // of the source's data in it
}

// AppendViews appends jobs for the slots from job.Span.First to job.Span.To.
func AppendViews(jobs []ViewsJob, job ViewsJob) []ViewsJob {
	for job.Span = range job.Span.tiles {
		jobs = append(jobs, job)
	}
	return jobs
}

// words is a View as the CPU moves it.
type words struct{ low, high uint64 }

func views(job *ViewsJob) {
	span, present := &job.Span, job.Span.bitmap()
	value, count := span.values()
	src, out := job.Source.open(value, count), kernel.Ptr[words](job.Out).Slice(int(span.To))[span.From:]
	switch {
	case count == 0:
	case src.indices == nil:
		job.write(out[:count], &src, value)
	case len(src.offsets) < count: // Each entry's view is made once.
		entries := make([]words, len(src.offsets)-1)
		job.write(entries, &src, 0)
		for i, index := range src.indices {
			out[i] = entries[index]
		}
	default:
		for i, index := range src.indices {
			job.write(out[i:i+1], &src, int(index))
		}
	}
	// The values are at the front, and move back to their slots with no branch to mispredict.
	for slot := len(out) - 1; slot >= count; slot-- {
		bit := present.bit(span.From + uint64(slot))
		count -= bit
		out[slot] = words{out[count].low & -uint64(bit), out[count].high & -uint64(bit)}
	}
}

// viewMasks has, for each length up to the first that is not inline, what a view keeps of
// the bytes after that length, and what of a buffer's number and an offset.
var viewMasks = func() (masks [InlineSize + 2]struct{ prefix, rest, place uint64 }) {
	for length := range InlineSize + 1 {
		masks[length].prefix, masks[length].rest = 1<<(8*min(length, 4))-1, 1<<(8*max(length-4, 0))-1
	}
	masks[InlineSize+1].prefix, masks[InlineSize+1].place = math.MaxUint32, math.MaxUint64
	return masks
}()

// write makes the views of the entries from one on.
func (job *ViewsJob) write(out []words, src *source, first int) {
	offsets, data, gap := src.offsets[first:][:len(out)+1], src.data, src.gap
	start, place := src.start(first), uint64(job.Buffer)|uint64(job.Start)<<32
	var padded [InlineSize]byte
	for i := range out {
		length, text := offsets[i+1]-offsets[i], &padded
		if start+InlineSize <= len(data) {
			text = (*[InlineSize]byte)(data[start:])
		} else {
			copy(padded[:], data[start:])
		}
		mask := &viewMasks[min(length, InlineSize+1)]
		out[i] = words{
			uint64(length) | uint64(binary.LittleEndian.Uint32(text[:]))&mask.prefix<<32,
			binary.LittleEndian.Uint64(text[4:])&mask.rest | (place+uint64(start)<<32)&mask.place,
		}
		start += int(length) + gap
	}
}

// JoinViewsJob is some views of one array.
type JoinViewsJob struct {
	Views, Out    kernel.Ptr[View]
	Count         uint32
	BuffersBefore uint32
}

// AppendJoinViews appends jobs for count views.
func AppendJoinViews(jobs []JoinViewsJob, out, views kernel.Ptr[View], count int64, buffersBefore int) []JoinViewsJob {
	for span := range (Span{To: uint64(count)}).tiles {
		from := int64(span.From)
		jobs = append(jobs, JoinViewsJob{views.Add(from), out.Add(from), uint32(span.To - span.From), uint32(buffersBefore)})
	}
	return jobs
}

func joinViews(job *JoinViewsJob) {
	out := job.Out.Slice(int(job.Count))
	for i, view := range job.Views.Slice(int(job.Count)) {
		if view.Length > InlineSize {
			view.Buffer += job.BuffersBefore
		}
		out[i] = view
	}
}
