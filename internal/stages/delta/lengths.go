package delta

import (
	"math"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/pages"
)

// LengthsJob is one page of strings. It is DELTA_LENGTH_BYTE_ARRAY if Prefixes
// is nil, and otherwise DELTA_BYTE_ARRAY, where a value is a prefix of the one
// before and then a suffix of its own:
//
//	DELTA_LENGTH_BYTE_ARRAY: | lengths | characters |
//	DELTA_BYTE_ARRAY:        | prefixes' lengths | suffixes' lengths | suffixes' characters |
type LengthsJob struct {
	Page     kernel.Ptr[kernel.Page]
	Offsets  kernel.Ptr[uint32] // gets Values+1 sums of the lengths before, modulo 2^32
	Prefixes kernel.Ptr[uint32] // gets the length of each value's prefix
	Suffixes kernel.Ptr[uint32] // with Prefixes, gets Values+1 offsets in the characters
	Width    uint32             // the length that every value must have, or 0
}

// Lengths decodes and checks a page's lengths, sets its Bytes, and moves its
// Data on to the characters. The lengths' streams come before the characters,
// so a fault in their layout wins over a fault in any value.
var Lengths = kernel.Stage[LengthsJob]{Kernel: "delta_lengths", Threads: threads, Host: lengths}

func lengths(job *LengthsJob) {
	if page := job.Page.Get(); page.Code == pages.OK {
		page.Code = measure(job, page)
	}
}

func measure(job *LengthsJob, page *kernel.Page) pages.Code {
	values := int(page.Values)
	offsets := job.Offsets.Slice(values + 1)
	prefixes, suffixes := []uint32(nil), offsets
	if job.Prefixes != 0 {
		prefixes, suffixes = job.Prefixes.Slice(values), job.Suffixes.Slice(values+1)
	}
	for _, out := range [][]uint32{prefixes, suffixes[1:]} {
		if code := consume(out, page); code != pages.OK {
			return code
		}
	}

	offsets[0], suffixes[0] = 0, 0
	var prefix, length, stored uint32
	var total uint64
	for i, suffix := range suffixes[1:] {
		if prefixes != nil {
			prefix = prefixes[i]
		}
		switch {
		case max(prefix, suffix) > math.MaxInt32:
			return pages.NegativeLength
		case prefix > length:
			return pages.BadDelta
		case suffix > page.Size-stored:
			return pages.LengthPastEnd
		case job.Width != 0 && prefix+suffix != job.Width:
			return pages.BadValueSize
		}
		length = prefix + suffix
		stored += suffix
		total += uint64(length)
		suffixes[i+1], offsets[i+1] = stored, uint32(total)
	}
	page.Bytes = total
	return pages.OK
}

// consume decodes the stream at a page's Data, and moves Data past it. With no
// values to give, the stream need not be there.
func consume(out []uint32, page *kernel.Page) pages.Code {
	if len(out) == 0 {
		return pages.OK
	}
	s := open(page.Data.Slice(int(page.Size)), page.Values)
	decode(out, &s)
	page.Data, page.Size = page.Data.Add(int64(page.Size)-int64(len(s.data))), uint32(len(s.data))
	return s.code
}
