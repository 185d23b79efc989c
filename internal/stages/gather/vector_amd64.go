//go:build !purego

package gather

import (
	"math/bits"

	"golang.org/x/sys/cpu"
)

// sources has, for the bits of eight slots, which of the eight values up to the last of theirs each
// slot takes. It is negative for a null.
var sources [256][8]int8

func init() {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasPOPCNT {
		return
	}
	for present := range sources {
		for slot := range 8 {
			if sources[present][slot] = -1; present>>slot&1 == 1 {
				sources[present][slot] = int8(8 - bits.OnesCount(uint(present>>slot)))
			}
		}
	}
	vector.lookUp = func(out []byte, entries, indices []uint32, width int) int {
		if len(entries) == 0 {
			return 0
		}
		return lookUpAVX2(out[:len(indices)*width], entries, indices, width)
	}
	vector.spread = func(slots []uint32, present []byte, count int) (int, int) {
		return spreadAVX2(slots, present[:len(slots)/8], count)
	}
	vector.add = func(out, offsets []uint32, number uint32) int { return addAVX2(out[:len(offsets)], offsets, number) }
}

// lookUpAVX2 reads the last entry for any index beyond it.
//
//go:noescape
func lookUpAVX2(out []byte, entries, indices []uint32, width int) (done int)

// spreadAVX2 takes a multiple of eight slots.
//
//go:noescape
func spreadAVX2(slots []uint32, present []byte, count int) (left, values int)

//go:noescape
func addAVX2(out, offsets []uint32, number uint32) (done int)
