//go:build !purego

package filter

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 {
		wordInRange = wordInRangeAVX2
	}
}

//go:noescape
func wordInRangeAVX2(values []byte, low, last uint64) uint32
