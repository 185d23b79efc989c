//go:build !amd64 || purego

package nesting

import "encoding/binary"

// atLeast returns a bit for each level that is at least some level. All are below 128.
func atLeast(levels *[block]uint8, least uint32) uint64 {
	const ones, tops, gatherTops = 0x0101010101010101, 0x8080808080808080, 0x0002040810204081
	lift := ones * uint64(0x80-least) // carries a level that is high enough into its top bit
	eight := func(at int) uint64 {
		return (binary.LittleEndian.Uint64(levels[at:]) + lift) & tops * gatherTops >> 56 << at
	}
	return eight(0) | eight(8) | eight(16) | eight(24) | eight(32) | eight(40) | eight(48) | eight(56)
}
