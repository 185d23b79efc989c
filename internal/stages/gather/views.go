package gather

import (
	"encoding/binary"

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
const ViewSize, InlineSize = 16, 12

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

func views(job *ViewsJob) {
	span, present := &job.Span, job.Span.bitmap()
	value, count := span.values()
	src, out := job.Source.open(value, count), job.Out.Slice(int(span.To))[span.From:]
	switch {
	case src.indices != nil && len(src.offsets) < count/2: // Each entry's view is made once.
		entries := make([]View, max(len(src.offsets)-1, 0))
		for e := range entries {
			entries[e] = job.view(&src, e)
		}
		for i, index := range src.indices {
			out[i] = entries[index]
		}
	default:
		for i := range count {
			out[i] = job.view(&src, src.entry(i))
		}
	}
	// The values are at the front, and move back to their slots.
	for slot := len(out) - 1; count <= slot; slot-- {
		if present.bit(span.From+uint64(slot)) == 0 {
			out[slot] = View{}
		} else {
			count--
			out[slot] = out[count]
		}
	}
}

// view returns an entry's.
func (job *ViewsJob) view(src *source, e int) View {
	start, length := src.start(e), src.offsets[e+1]-src.offsets[e]
	text := src.data[start:]
	if length > InlineSize {
		return View{length, binary.LittleEndian.Uint32(text), job.Buffer, job.Start + uint32(start)}
	}
	if len(text) < InlineSize {
		var padded [InlineSize]byte
		text = padded[:copy(padded[:], text)][:InlineSize]
	}
	low := binary.LittleEndian.Uint64(text) & (1<<(8*length) - 1)
	high := binary.LittleEndian.Uint32(text[8:]) & (1<<(8*(max(length, 8)-8)) - 1)
	return View{length, uint32(low), uint32(low >> 32), high}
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
