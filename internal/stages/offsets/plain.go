// Package offsets finds the strings of PLAIN BYTE_ARRAY pages.
//
// Such a page is a chain of little-endian lengths, each followed by its bytes
// (Encodings.md, "Plain"):
//
//	| length: 4 | bytes | length: 4 | bytes | ...
package offsets

import (
	"encoding/binary"
	"math"
	"runtime"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/pages"
)

const (
	threads      = 128
	jobsPerBlock = 4 // one for each warp
	prefixSize   = 4
)

// Job is one page. Offsets[i], for i from 0 to the page's Values, gets the sum
// of the lengths before value i, so that value's bytes start at
// Data + Offsets[i] + 4*(i+1).
type Job struct {
	Page    kernel.Ptr[kernel.Page]
	Offsets kernel.Ptr[uint32]

	// Segments is scratch for a page that is split, and otherwise nil. See Split.
	Segments                  kernel.Ptr[Segment]
	SegmentCount, SegmentSize uint32
}

// Plain checks a page's chain of lengths, and sets its offsets and its Bytes.
var Plain = kernel.Stage[Job]{Kernel: "offsets_plain", Threads: threads, JobsPerBlock: jobsPerBlock, Host: plain}

func plain(job *Job) {
	page := job.Page.Get()
	if page.Code != pages.OK {
		return
	}
	offsets := job.Offsets.Slice(int(page.Values) + 1)
	if page.Code = walk(offsets, page.Data.Slice(int(page.Size))); page.Code == pages.OK {
		page.Bytes = uint64(offsets[page.Values])
	}
}

func walk(offsets []uint32, data []byte) pages.Code {
	offsets[0] = 0
	ends := offsets[1:]
	// Each length is found from the last, so a load some way ahead brings it into the nearest cache.
	const ahead = 512
	at, total, touched := 0, uint32(0), byte(0)
	for i := range ends {
		left := len(data) - at
		switch {
		case left == 0:
			return pages.TooFewValues
		case left < prefixSize:
			return pages.TruncatedPrefix
		}
		if left > ahead {
			touched += data[at+ahead]
		}
		length := binary.LittleEndian.Uint32(data[at : at+prefixSize])
		switch {
		case length > math.MaxInt32:
			return pages.NegativeLength
		case int(length) > left-prefixSize:
			return pages.LengthPastEnd
		}
		at += prefixSize + int(length)
		total += length
		ends[i] = total
	}
	runtime.KeepAlive(touched)
	return pages.OK
}
