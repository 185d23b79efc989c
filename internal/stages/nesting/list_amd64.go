//go:build !purego

package nesting

import (
	"math/bits"

	"golang.org/x/sys/cpu"
)

// setBits has the places of each byte's set bits, lowest first.
var setBits [256][8]uint8

func init() {
	for mask := range setBits {
		for i, left := 0, uint8(mask); left != 0; i, left = i+1, left&(left-1) {
			setBits[mask][i] = uint8(bits.TrailingZeros8(left))
		}
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasPOPCNT {
		listBlock = listBlockAVX2
	}
}

//go:noescape
func listBlockAVX2(out, indices *[block]uint32, first uint32, kept uint64)
