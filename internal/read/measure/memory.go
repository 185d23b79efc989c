package measure

import (
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/alp"
	"github.com/pqgpu/parquet-gpu/internal/stages/decompress"
	"github.com/pqgpu/parquet-gpu/internal/stages/gather"
	"github.com/pqgpu/parquet-gpu/internal/stages/hybrid"
	"github.com/pqgpu/parquet-gpu/internal/stages/offsets"
	"github.com/pqgpu/parquet-gpu/pages"
)

func (p *Page) cost() int64 {
	cost := int64(p.StoredSize) + PageOverhead
	if p.isCompressed() || p.Chunk.Decryptor != nil {
		cost += int64(p.DecodedSize)
	}
	for _, size := range p.bufferSizes() {
		cost += max(size, 0)
	}
	return cost
}

// reserve plans the memory that a measured page keeps, and what only the stages need.
func (p *draft) reserve(s *set, scratch *backend.Plan, q backend.Queue, following int64) {
	body, device := &s.own, q.Device()
	if s.used = true; p.Chunk.Shared != nil && !device.IsGPU() {
		body, s.shared.Allocator = &s.shared, p.Chunk.Shared
	}
	switch size := int64(p.DecodedSize) - p.levelsSize(); {
	case p.Chunk.OnHost(device):
		backend.Reserve(body, &p.decompressed, int64(p.DecodedSize))
	case p.isCompressed():
		backend.Reserve(body, &p.decompressed, size)
		if p.start != nil {
			backend.Reserve(scratch, &p.stored, int64(p.StoredSize))
		}
		if n := decompress.ScratchSize(q.Checks(), p.Chunk.Codec, int64(p.StoredSize)-p.levelsSize(), size); n > 0 && device.IsGPU() {
			backend.Reserve(scratch, &p.scratch, n)
		}
	case p.start != nil:
		backend.Reserve(body, &p.stored, int64(p.StoredSize))
	}
	buffers := p.buffers()
	for i, size := range p.bufferSizes() {
		switch {
		case size == absent:
		case p.Indexed() && p.DictionaryValues == NoDictionary: // No stage writes the offset of a page of nulls.
			backend.ReserveZeroed(&s.own, buffers[i], size)
		default:
			backend.Reserve(&s.own, buffers[i], size)
		}
	}
	values := int64(p.Values)
	switch {
	case p.Indexed(), p.Encoding == parquet.Encodings.RLE:
		p.marks.count, p.marks.size = hybrid.Split(q, values)
		if p.Chunk.NeedsDictionary(p.Entry) {
			p.totals.count, p.totals.size = gather.SplitLengths(q, values)
		}
	case p.isPlain() && p.Chunk.Leaf.Physical == types.ByteArray:
		p.segments.count, p.segments.size = offsets.Split(q, int64(max(p.StoredSize, p.DecodedSize)), values, following)
	}
	p.marks.reserve(scratch)
	p.totals.reserve(scratch)
	p.segments.reserve(scratch)
}

// splits is scratch for the stages that split a large page.
type splits struct {
	segments parts[offsets.Segment]
	marks    parts[hybrid.Mark]
	totals   parts[uint64]
}

// parts is how a stage splits a page, and its scratch: a T for each part.
type parts[T any] struct {
	scratch     kernel.Ptr[T]
	count, size uint32
}

func (p *parts[T]) reserve(plan *backend.Plan) {
	if p.count > 0 {
		backend.Reserve(plan, &p.scratch, int64(p.count))
	}
}

// The buffers that a page may have.
const (
	repBuffer = iota
	defBuffer
	offsetsBuffer
	indicesBuffer
	prefixesBuffer
	suffixesBuffer
	plainBuffer
	pageBuffers
)

func (p *Page) buffers() [pageBuffers]*kernel.Ptr[byte] {
	type bytes = *kernel.Ptr[byte]
	return [...]bytes{
		repBuffer: &p.Levels.Rep, defBuffer: &p.Levels.Def, offsetsBuffer: bytes(&p.offsets), indicesBuffer: bytes(&p.indices),
		prefixesBuffer: bytes(&p.prefixes), suffixesBuffer: bytes(&p.suffixes), plainBuffer: &p.plain,
	}
}

// absent is the size of a buffer that a page's levels and encoding do not need.
const absent = -1

// bufferSizes leaves room for all values, since how many are null is not yet known.
func (p *Page) bufferSizes() [pageBuffers]int64 {
	leaf, count := p.Chunk.Leaf, int64(p.Values)
	sizes := [...]int64{absent, absent, absent, absent, absent, absent, absent}
	if p.isNested() {
		sizes[repBuffer] = count
	}
	if p.Kind != pages.Dictionary && leaf.MaxDef > 0 {
		sizes[defBuffer] = count
	}
	if leaf.Physical == types.ByteArray || p.hasDeltaLengths() {
		sizes[offsetsBuffer] = 4 * (count + 1)
	}
	switch encodings := &parquet.Encodings; {
	case p.Indexed(), p.Encoding == encodings.RLE:
		sizes[indicesBuffer] = 4 * count
	case p.Encoding == encodings.DeltaByteArray:
		sizes[prefixesBuffer], sizes[suffixesBuffer] = 4*count, 4*(count+1)
	case p.Encoding == encodings.DeltaBinaryPacked, p.Encoding == alp.Encoding:
		sizes[plainBuffer] = count * int64(leaf.Width)
	case p.Encoding == encodings.ByteStreamSplit:
		sizes[plainBuffer] = min(count*int64(leaf.Width), int64(max(p.StoredSize, p.DecodedSize)))
	}
	return sizes
}

func (p *Page) hasDeltaLengths() bool {
	return p.Encoding == parquet.Encodings.DeltaLengthByteArray || p.Encoding == parquet.Encodings.DeltaByteArray
}
