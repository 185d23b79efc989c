package prune

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/thrift"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

const (
	blockSize = 32
	// maxProbes is the most values of one test to look up. With more, one nearly always hits.
	maxProbes = 256
	// A filter up to smallBloom is read whole. Of another, the header comes first
	// and then only the blocks that matter.
	smallBloom     = 64 << 10
	bloomHeaderMax = 256
)

// salts are those of BloomFilter.md.
var salts = [8]uint32{0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31}

// bloom is the questions for a chunk's split-block bloom filter, and its answers.
type bloom struct {
	hashes map[*predicate.Test][]uint64
	absent map[uint64]bool
}

// excludes reports whether the chunk has none of the values that pass a test.
func (b *bloom) excludes(t *predicate.Test) bool {
	if b == nil {
		return false
	}
	hashes, asked := b.hashes[t]
	for _, hash := range hashes {
		if !b.absent[hash] {
			return false
		}
	}
	return asked
}

func (c *column) wantBloom(r *reads, t *predicate.Test) {
	whole := c.stored.BloomFilter
	if whole.Offset == 0 || c.distrusted&bloomFilter != 0 {
		return
	}
	hashes := c.hashes(t)
	if hashes == nil {
		return
	}
	if c.bloom == nil {
		c.bloom = &bloom{hashes: map[*predicate.Test][]uint64{}, absent: map[uint64]bool{}}
		head := whole
		if whole.Size == 0 || whole.Size > smallBloom {
			head.Size = min(bloomHeaderMax, r.fileSize-head.Offset)
		}
		r.want(head, func(data []byte) { c.bloom.probe(r, whole, data) })
	}
	c.bloom.hashes[t] = hashes
}

// hashes returns those of all values that pass a test, or nil.
func (c *column) hashes(t *predicate.Test) (hashes []uint64) {
	keys, _ := t.Values.Points(c.domain, maxProbes)
	for _, key := range keys {
		values, ok := c.plain(key)
		if !ok {
			return nil
		}
		for _, value := range values {
			hashes = append(hashes, xxhash.Sum64(value))
		}
	}
	return hashes
}

// probe answers all questions, given the filter's first bytes. Its Size is 0 if the footer has none.
func (b *bloom) probe(r *reads, whole footer.Bytes, head []byte) {
	start, size, ok := bloomHeader(head)
	if !ok || whole.Size != 0 && whole.Size != start+size || start+size > r.fileSize-whole.Offset {
		return
	}
	for _, hashes := range b.hashes {
		for _, hash := range hashes {
			answer := func(block []byte) { b.absent[hash] = !inBlock(block, uint32(hash)) }
			at := start + blockOf(hash, size)
			if at+blockSize <= int64(len(head)) {
				answer(head[at:])
			} else {
				r.want(footer.Bytes{Offset: whole.Offset + at, Size: blockSize}, answer)
			}
		}
	}
}

// blockOf returns where a hash's block starts, in a filter of some size.
func blockOf(hash uint64, size int64) int64 {
	return blockSize * int64(hash>>32*uint64(size/blockSize)>>32)
}

func inBlock(block []byte, key uint32) bool {
	for i, salt := range salts {
		if binary.LittleEndian.Uint32(block[4*i:])>>(key*salt>>27)&1 == 0 {
			return false
		}
	}
	return true
}

// bloomHeader returns the sizes of a BloomFilterHeader and of the bits after it.
// It accepts only split blocks, XXH64 and no compression, each its union's first member.
func bloomHeader(data []byte) (start, size int64, ok bool) {
	const sizeField, algorithmField, compressionField = 1, 2, 4
	var known [compressionField + 1]bool
	r := thrift.NewReader(data)
	for id, typ := r.Field(0); typ != thrift.Stop; id, typ = r.Field(id) {
		switch {
		case id == sizeField && typ == thrift.I32:
			size = int64(r.Int32())
		case id >= algorithmField && id <= compressionField && typ == thrift.Struct:
			members := 0
			for member, typ := r.Field(0); typ != thrift.Stop; member, typ = r.Field(member) {
				members++
				known[id] = member == 1 && members == 1
				r.Skip(typ)
			}
		default:
			r.Skip(typ)
		}
	}
	return int64(r.Pos()), size, r.Err() == nil && known[2] && known[3] && known[4] && size > 0 && size%blockSize == 0
}
