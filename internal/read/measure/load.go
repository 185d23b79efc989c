package measure

import (
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/stages/decompress"
	"github.com/pqgpu/parquet-gpu/pages"
)

// PageOverhead stands for a page's records, jobs and padding, on host and device.
const PageOverhead = 1 << 10

// Load is what it takes to measure some pages. It has floats, since a footer may claim more than integers hold.
type Load struct {
	Cost float64 // the memory that they then hold, with their stored bytes
	// Room is their cost in any encoding. What PLAIN pages do not need of that stands for their batch.
	Room          float64
	Scratch       float64 // that a GPU needs beyond their cost, while it measures them
	Stored, Pages float64
}

// Plus returns the sum of two loads.
func (l Load) Plus(o Load) Load {
	return Load{l.Cost + o.Cost, l.Room + o.Room, l.Scratch + o.Scratch, l.Stored + o.Stored, l.Pages + o.Pages}
}

// Times returns a multiple of the load.
func (l Load) Times(n float64) Load {
	return Load{l.Cost * n, l.Room * n, l.Scratch * n, l.Stored * n, l.Pages * n}
}

// Load returns that of one of the chunk's pages.
func (c *Chunk) Load(e *Entry, onGPU bool) Load {
	room := int64(e.StoredSize) + int64(e.Values)*roomPerValue(c.Leaf) + PageOverhead
	if c.Codec != compress.Codecs.Uncompressed {
		room += int64(e.DecodedSize)
	}
	l := Load{Cost: float64(e.Cost), Room: float64(max(room, e.Cost)), Stored: float64(e.StoredSize), Pages: 1}
	if onGPU {
		l.Scratch = float64(decompress.ScratchSize(backend.Checks{}, c.Codec, int64(e.StoredSize), int64(e.DecodedSize)))
	}
	return l
}

// Estimate returns the Room of all of a chunk's pages, if the footer is truthful and they are not tiny.
func Estimate(chunk *pages.Chunk, leaf *schema.Leaf) float64 {
	room := float64(chunk.Size) + float64(chunk.Values)*float64(roomPerValue(leaf)) + 4*PageOverhead
	if chunk.Codec != compress.Codecs.Uncompressed {
		room += float64(chunk.DecodedSize)
	}
	return room
}

func roomPerValue(leaf *schema.Leaf) int64 {
	levels := int64(min(leaf.MaxDef, 1) + min(leaf.MaxRep(), 1))
	if leaf.Physical == types.ByteArray || leaf.Physical == types.FixedLenByteArray {
		return levels + 12
	}
	return levels + int64(max(leaf.Width, 4))
}
