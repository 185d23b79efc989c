//go:build !purego

package hybrid

import "golang.org/x/sys/cpu"

// lanes says how to take a group of eight values of one width to a 32-bit lane each. The
// first four come from the group's first 16 bytes, and the others from the 16 that start at Upper.
type lanes struct {
	Bytes  [8][4]byte // which of those each lane takes
	Shifts [8]uint32
	Mask   uint32
	Upper  uint32
	Width  uint64

	RepeatedSize, RepeatedMask uint32 // of the value of a run that is not packed
}

func init() {
	if !cpu.X86.HasAVX2 {
		return
	}
	for width := 1; width < len(groupUnpackers); width++ {
		l := &lanes{Mask: 1<<width - 1, Upper: uint32(4 * width / 8), Width: uint64(width)}
		l.RepeatedSize = uint32(width+7) / 8
		l.RepeatedMask = 1<<(8*l.RepeatedSize) - 1
		for i := range l.Bytes {
			first := byte(i*width/8 - i/4*int(l.Upper))
			l.Bytes[i], l.Shifts[i] = [4]byte{first, first + 1, first + 2, first + 3}, uint32(i*width%8)
		}
		groupUnpackers[width] = func(out []uint32, bits []byte) (int, uint32) { return unpackGroupsAVX2(out, bits, l) }
		shortIndexDecoders[width] = func(out []uint32, data []byte, _ uint) (int, int, uint32) { return shortIndexRunsAVX2(out, data, l) }
	}
}

// unpackGroupsAVX2 is unpackGroups, for a width of up to 25.
//
//go:noescape
func unpackGroupsAVX2(out []uint32, bits []byte, l *lanes) (done int, highest uint32)

// shortIndexRunsAVX2 is repeatShort, and takes packed runs too.
//
//go:noescape
func shortIndexRunsAVX2(out []uint32, data []byte, l *lanes) (done, used int, highest uint32)
