package gather

import (
	"encoding/binary"
	"math/bits"
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// setBools writes a word of the bitmap at a time. Other jobs may share the first and the last.
func (job *FixedJob) setBools(src *source) {
	present, from, to := job.Span.bitmap(), job.Span.From, job.Span.To
	words := kernel.Ptr[uint32](job.Out).Slice(int(to+31) / 32)
	for value := 0; from < to; from = from&^31 + 32 {
		slots := ^uint32(0) >> (32 - min(to-from, 32)) << (from % 32)
		if present != nil {
			slots &= present[from/32]
		}
		count := bits.OnesCount32(slots)
		atomic.OrUint32(&words[from/32], deposit(src.bools(value, count), slots))
		value += count
	}
}

// bools returns up to 32 booleans from the i-th on, lowest bit first. The bits above them may be anything.
func (s *source) bools(i, count int) (word uint32) {
	if first := s.first + i; s.indices == nil && first/8+8 <= len(s.data) {
		return uint32(binary.LittleEndian.Uint64(s.data[first/8:]) >> (first % 8))
	}
	for n := range count {
		bit := s.entry(i + n)
		if s.data != nil {
			bit = int(s.data[bit/8] >> (bit % 8) & 1)
		}
		word |= uint32(bit) << n
	}
	return word
}

// deposit moves the low bits of values to the places of the bits of slots, a run of those at a time.
func deposit(values, slots uint32) (word uint32) {
	for slots != 0 {
		run := slots &^ (slots + slots&-slots)
		word |= values << bits.TrailingZeros32(run) & run
		values, slots = values>>bits.OnesCount32(run), slots&^run
	}
	return word
}
