//go:build !purego

package hostmem

import "golang.org/x/sys/cpu"

// Copy is the built-in copy, for buffers that do not overlap and are in no near cache.
// It prefetches both, since the processor's own prefetching stops at the end of each 4 KiB page.
func Copy(dst, src []byte) int {
	const least = 256 // Fewer bytes take less time than the call does.
	size, done := min(len(dst), len(src)), 0
	if size >= least && cpu.X86.HasAVX2 {
		done = size &^ 63
		copyLinesAVX2(dst[:done], src)
	}
	return done + copy(dst[done:], src[done:])
}

// copyLinesAVX2 fills dst, which has a positive multiple of 64 bytes.
//
//go:noescape
func copyLinesAVX2(dst, src []byte)
