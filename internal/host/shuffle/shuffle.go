// Package shuffle has permutations that take no memory, so that any place in one can be had at once. Runs
// resume by them, so they must stay the same in every version. stages/take has their twin for the GPU.
package shuffle

import "math/bits"

// Key returns the key for one of the many permutations that a seed decides.
func Key(seed uint64, path ...int64) uint64 {
	for _, step := range path {
		seed = scramble(scramble(seed) + uint64(step))
	}
	return seed
}

// scramble is a step of SplitMix64.
func scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Permutation is an order of the numbers below Size.
type Permutation struct{ Size, Key uint64 }

const rounds = 3

// At returns the i-th number. A Feistel network permutes those below a power of two, and is applied until one is below Size.
func (p Permutation) At(i uint64) uint64 {
	width := max(bits.Len64(p.Size-1), 4)
	lowBits := width / 2
	lowMask, highMask := uint64(1)<<lowBits-1, uint64(1)<<(width-lowBits)-1
	for {
		high, low := i>>lowBits, i&lowMask
		for round := range uint64(rounds) {
			high ^= scramble(p.Key+(2*round)<<32+low) & highMask
			low ^= scramble(p.Key+(2*round+1)<<32+high) & lowMask
		}
		if i = high<<lowBits | low; i < p.Size {
			return i
		}
	}
}
