// Package hybrid decodes the RLE/bit-packed hybrid (Encodings.md, "RLE"), in
// which Parquet stores levels, dictionary indices and some booleans.
//
//	run    = header payload
//	header = varint(count << 1)        payload: one value, in whole bytes
//	       | varint(groups << 1 | 1)   payload: 8 * groups values, lowest bit first
package hybrid

import (
	"encoding/binary"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

const (
	threads        = 512
	maxHeaderBytes = 5
)

// run is a stretch of values: the same one repeated, or bit-packed ones.
type run struct {
	count  int
	packed bool
	value  uint32 // if not packed
	bits   []byte // if packed; goes on to the end of the stream
}

// runs reads a stream of values of one bit width.
type runs struct {
	data  []byte
	width uint
}

// next returns the next run, cut to at most limit values, or false where the
// stream ends. Writers may leave out the padding of the last packed run, so it
// holds the values whose bits are there.
func (s *runs) next(limit int) (run, bool) {
	header, size := binary.Uvarint(s.data[:min(len(s.data), maxHeaderBytes)])
	if size <= 0 {
		return run{}, false
	}
	payload, length := s.data[size:], header>>1
	if header&1 == 1 {
		count, bytes := 8*length, length*uint64(s.width)
		if there := uint64(len(payload)); bytes > there {
			count, bytes = 8*there/uint64(s.width), there
		}
		s.data = payload[bytes:]
		return run{count: int(min(count, uint64(limit))), packed: true, bits: payload}, true
	}
	bytes := int(s.width+7) / 8
	if bytes > len(payload) {
		return run{}, false
	}
	r := run{count: int(min(length, uint64(limit)))}
	for i, b := range payload[:bytes] {
		r.value |= uint32(b) << (8 * i)
	}
	s.data = payload[bytes:]
	return r, true
}

// decodeRun starts out with the stream's next run. It returns how many values that
// had and the highest of them, or false where the stream ends.
func decodeRun[T uint8 | uint32](out []T, stream *runs) (count int, highest uint32, ok bool) {
	r, ok := stream.next(len(out))
	if r.packed {
		highest = unpack(out[:r.count], r.bits, stream.width)
	} else if r.count > 0 {
		fill(out[:r.count], T(r.value))
		highest = r.value
	}
	return r.count, highest, ok
}

func fill[T any](out []T, value T) {
	const byHand = 32 // below this, a call to copy costs more than it saves
	for i := range out[:min(len(out), byHand)] {
		out[i] = value
	}
	for done := byHand; done < len(out); done *= 2 {
		copy(out[done:], out[:done])
	}
}

// unpack fills out with bit-packed values and returns the highest.
func unpack[T uint8 | uint32](out []T, bits []byte, width uint) (highest uint32) {
	done := 0
	if indices, ok := any(out).([]uint32); ok && width < uint(len(groupUnpackers)) {
		done, highest = groupUnpackers[width](indices, bits)
	}
	mask := uint64(1)<<width - 1
	for bit := uint(done) * width; done < len(out); done, bit = done+1, bit+width {
		value := uint32(load64(bits[bit/8:]) >> (bit % 8) & mask)
		out[done] = T(value)
		highest = max(highest, value)
	}
	return highest
}

// load64 reads up to 8 bytes, little-endian.
func load64(data []byte) uint64 {
	if len(data) >= 8 {
		return binary.LittleEndian.Uint64(data)
	}
	var word [8]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}

// takePrefixed moves a page past a stream that starts with its size in 4 bytes.
// It returns false if the stream is cut off.
func takePrefixed(page *kernel.Page) ([]byte, bool) {
	data := page.Data.Slice(int(page.Size))
	if len(data) < 4 {
		return nil, false
	}
	size := binary.LittleEndian.Uint32(data)
	if size > page.Size-4 {
		return nil, false
	}
	page.Data, page.Size = page.Data.Add(4+int64(size)), page.Size-4-size
	return data[4 : 4+size], true
}
