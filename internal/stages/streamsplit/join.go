// Package streamsplit decodes BYTE_STREAM_SPLIT pages, which hold the first byte of
// every value, then the second byte of every value, and so on (Encodings.md,
// "Byte Stream Split"):
//
//	a0 b0 c0 | a1 b1 c1  ->  a0 a1 | b0 b1 | c0 c1
package streamsplit

import (
	"encoding/binary"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/pages"
)

const threads = 512

// Job is one page.
type Job struct {
	Page  kernel.Ptr[kernel.Page]
	Out   kernel.Ptr[byte] // gets the PLAIN values; aligned to 16 bytes
	Width uint32           // of a value, in bytes; at least 1
}

// Join turns a page's streams into PLAIN values.
var Join = kernel.Stage[Job]{Kernel: "streamsplit_join", Threads: threads, Host: join}

func join(job *Job) {
	page := job.Page.Get()
	if page.Code != pages.OK {
		return
	}
	if page.Code = checkSize(page, job.Width); page.Code == pages.OK {
		interleave(job.Out.Slice(int(page.Size)), page.Data.Slice(int(page.Size)), int(job.Width))
	}
}

// checkSize allows no trailing bytes, since the size says where streams start.
func checkSize(page *kernel.Page, width uint32) pages.Code {
	switch held := page.Size / width; {
	case page.Size%width != 0 || held > page.Values:
		return pages.BadValueSize
	case held < page.Values:
		return pages.TooFewValues
	}
	return pages.OK
}

func interleave(out, data []byte, width int) {
	// Taking every stream's share of a batch in turn keeps the output in cache.
	const batch = 1024
	values := len(data) / width
	for first := 0; first < values; first += batch {
		count := min(batch, values-first)
		stream := func(i int) []byte { return data[i*values+first:][:count] }
		i := 0
		for ; i+4 <= width; i += 4 {
			scatterWords(out[first*width+i:], width, stream(i), stream(i+1), stream(i+2), stream(i+3))
		}
		for ; i < width; i++ {
			scatterBytes(out[first*width+i:], width, stream(i))
		}
	}
}

// scatterWords writes four streams side by side, eight values at a time.
func scatterWords(out []byte, stride int, a, b, c, d []byte) {
	const evenBytes, evenPairs = 0x00ff00ff00ff00ff, 0x0000ffff0000ffff
	le := binary.LittleEndian
	put := func(value int, words uint64) {
		le.PutUint32(out[value*stride:value*stride+4], uint32(words))
		le.PutUint32(out[(value+4)*stride:(value+4)*stride+4], uint32(words>>32))
	}
	i := 0
	for ; i+8 <= len(a); i += 8 {
		abEven, abOdd := transpose(le.Uint64(a[i:i+8]), le.Uint64(b[i:i+8]), 8, evenBytes)
		cdEven, cdOdd := transpose(le.Uint64(c[i:i+8]), le.Uint64(d[i:i+8]), 8, evenBytes)
		first, third := transpose(abEven, cdEven, 16, evenPairs)
		second, fourth := transpose(abOdd, cdOdd, 16, evenPairs)
		put(i, first)
		put(i+1, second)
		put(i+2, third)
		put(i+3, fourth)
	}
	for ; i < len(a); i++ {
		copy(out[i*stride:], []byte{a[i], b[i], c[i], d[i]})
	}
}

// transpose swaps the odd fields of x with the even fields of y:
//
//	x0 x1 x2 x3, y0 y1 y2 y3  ->  x0 y0 x2 y2, x1 y1 x3 y3
func transpose(x, y uint64, bits uint, even uint64) (uint64, uint64) {
	difference := (x>>bits ^ y) & even
	return x ^ difference<<bits, y ^ difference
}

func scatterBytes(out []byte, stride int, stream []byte) {
	for i, b := range stream {
		out[i*stride] = b
	}
}
