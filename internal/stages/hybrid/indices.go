package hybrid

import (
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Indices expands a page's dictionary indices, or its RLE booleans, to 32 bits
// each, and checks every one, so that later stages can use them unchecked.
var Indices = kernel.Stage[IndicesJob]{Kernel: "hybrid_indices", Threads: threads, Host: indices}

// IndicesJob is one page's values.
type IndicesJob struct {
	Page kernel.Ptr[kernel.Page]
	Out  kernel.Ptr[uint32]
	// Marks is scratch for a page that is split, and otherwise nil. See Split.
	Marks               kernel.Ptr[Mark]
	PartCount, PartSize uint32

	Entries  uint32 // in the dictionary
	Booleans bool   // the values are RLE booleans, and there is no dictionary
}

const maxWidth = 32

func indices(job *IndicesJob) {
	if page := job.Page.Get(); page.Code == pages.OK && page.Values > 0 {
		page.Code = job.expand(page)
	}
}

func (job *IndicesJob) expand(page *kernel.Page) pages.Code {
	stream, limit, tooHigh := runs{width: 1}, uint32(2), pages.ValueOutOfRange
	if job.Booleans {
		var ok bool
		if stream.data, ok = takePrefixed(page); !ok {
			return pages.TooFewValues
		}
	} else {
		data := page.Data.Slice(int(page.Size))
		if len(data) == 0 {
			return pages.TooFewValues
		}
		if data[0] > maxWidth {
			return pages.BadBitWidth
		}
		stream, limit, tooHigh = runs{data[1:], uint(data[0])}, job.Entries, pages.IndexOutOfRange
	}
	for out := job.Out.Slice(int(page.Values)); len(out) > 0; {
		done, used, highest := shortIndexDecoders[stream.width](out, stream.data, stream.width)
		if done > 0 && highest >= limit {
			return tooHigh
		}
		if out, stream.data = out[done:], stream.data[used:]; len(out) == 0 {
			break
		}
		count, highest, ok := decodeRun(out, &stream)
		switch {
		case !ok:
			return pages.TooFewValues
		case count > 0 && highest >= limit:
			return tooHigh
		}
		out = out[count:]
	}
	return pages.OK
}
