package prune

import (
	"bytes"
	"encoding/binary"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/thrift"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

const (
	blockSize = 32
	// maxProbes is the most values of one test to look up. With more, one nearly always hits.
	maxProbes = 256
	// A filter up to smallBloom, or up to the cost of a request, is read whole. Of another, the header comes first
	// and then only the sheets that matter.
	smallBloom     = 64 << 10
	sheetSize      = 4 << 10
	bloomHeaderMax = 256
)

// salts are those of BloomFilter.md.
var salts = [8]uint32{0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31}

// bloomFilter is as much of a chunk's split-block bloom filter as has been read.
type bloomFilter struct {
	bits   footer.Bytes // in the file; the Size is 0 if its header is not understood
	whole  []byte       // or nil
	sheets []atomic.Pointer[[]byte]
}

// lacksAll reports whether there are some hashes, and the chunk is known to have no value of any.
func (b *bloomFilter) lacksAll(hashes []uint64) bool {
	for _, hash := range hashes {
		if block := b.block(hash); block == nil || inBlock(block, uint32(hash)) {
			return false
		}
	}
	return hashes != nil
}

// block returns nil if that of a hash has not been read.
func (b *bloomFilter) block(hash uint64) []byte {
	at := blockOf(hash, b.bits.Size)
	if b.whole != nil {
		return b.whole[at:]
	} else if b.sheets != nil {
		if sheet := b.sheets[at/sheetSize].Load(); sheet != nil {
			return (*sheet)[at%sheetSize:]
		}
	}
	return nil
}

func (c *column) wantBloom(r *reads, t *predicate.Test, requestCost int64) {
	stored := c.stored.BloomFilter
	if stored.Offset == 0 || c.distrusted&bloomClaims != 0 {
		return
	}
	hashes := c.hashes(t)
	if hashes == nil {
		return
	}
	first := c.probes == nil
	if first {
		c.probes = map[*predicate.Test][]uint64{}
	}
	if c.probes[t] = hashes; first && c.noted != nil {
		if noted := c.noted.bloom.Load(); noted != nil {
			c.bloom = noted.own()
		}
	}
	if c.bloom != nil {
		c.wantSheets(r, hashes)
	} else if first {
		head := stored
		if stored.Size == 0 || stored.Size > max(smallBloom, requestCost) {
			head.Size = min(bloomHeaderMax, r.fileSize-head.Offset)
		}
		r.want(head, func(data []byte) { c.openBloom(r, data) })
	}
}

// own returns a copy that can take more sheets, whether or not there is room to note them.
func (b *bloomFilter) own() *bloomFilter {
	own := &bloomFilter{b.bits, b.whole, nil}
	if b.sheets != nil {
		own.sheets = make([]atomic.Pointer[[]byte], len(b.sheets))
		for i := range b.sheets {
			own.sheets[i].Store(b.sheets[i].Load())
		}
	}
	return own
}

// openBloom takes the filter's first bytes.
func (c *column) openBloom(r *reads, head []byte) {
	stored, b := c.stored.BloomFilter, new(bloomFilter)
	// The footer may give no size.
	if start, size, ok := bloomHeader(head); ok && (stored.Size == 0 || stored.Size == start+size) && start+size <= r.fileSize-stored.Offset {
		if b.bits = (footer.Bytes{Offset: stored.Offset + start, Size: size}); start+size <= int64(len(head)) {
			b.whole = bytes.Clone(head[start : start+size])
		} else {
			b.sheets = make([]atomic.Pointer[[]byte], (size+sheetSize-1)/sheetSize)
		}
	}
	if c.mayNote(int64(len(b.whole) + 8*len(b.sheets) + 128)) {
		c.noted.bloom.Store(b)
	}
	c.bloom = b.own()
	for _, hashes := range c.probes {
		c.wantSheets(r, hashes)
	}
}

func (c *column) wantSheets(r *reads, hashes []uint64) {
	b := c.bloom
	for _, hash := range hashes {
		if b.sheets == nil || b.block(hash) != nil {
			continue
		}
		i := blockOf(hash, b.bits.Size) / sheetSize
		r.want(footer.Bytes{Offset: b.bits.Offset + i*sheetSize, Size: min(sheetSize, b.bits.Size-i*sheetSize)}, func(data []byte) {
			if b.sheets[i].Load() != nil {
				return
			}
			sheet := new(bytes.Clone(data))
			if b.sheets[i].Store(sheet); c.noted == nil {
				return
			}
			if noted := c.noted.bloom.Load(); noted != nil && len(noted.sheets) == len(b.sheets) && c.mayNote(sheetSize) {
				noted.sheets[i].Store(sheet)
			}
		})
	}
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
