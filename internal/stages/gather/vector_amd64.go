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
	vector.lookUp = func(out, entries []byte, indices []uint32, width int) int {
		return lookUpUnrolled(out[:len(indices)*width], entries, indices, width)
	}
	vector.spread = func(slots []uint32, present []byte, count int) (int, int) {
		return spreadAVX2(slots, present[:len(slots)/8], count)
	}
	vector.add = func(out, offsets []uint32, number uint32) int { return addAVX2(out[:len(offsets)], offsets, number) }
	vector.copyInOrder, vector.copyIndexed = copyInOrderAVX2, copyIndexedAVX2
}

// ahead is how many bytes before their use the loops prefetch them. They are bound by memory, since their
// output is in no cache, and the processor's own prefetching stops at the end of each 4 KiB page.
const ahead = 2048 //nolint:unused // The assembly uses it.

//go:noescape
func copyInOrderAVX2(out, data []byte, offsets []uint32, gap, reach uint) (values int, bytes uint)

//go:noescape
func copyIndexedAVX2(out, data []byte, offsets, indices []uint32, base uint32, gap, reach uint) (values int, bytes uint)

// lookUpUnrolled stops at eight indices of which one is beyond the entries.
//
//go:noescape
func lookUpUnrolled(out, entries []byte, indices []uint32, width int) (done int)

// spreadAVX2 takes a multiple of eight slots.
//
//go:noescape
func spreadAVX2(slots []uint32, present []byte, count int) (left, values int)

//go:noescape
func addAVX2(out, offsets []uint32, number uint32) (done int)
