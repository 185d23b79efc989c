package shuffle

import "testing"

func TestEachNumberComesOnceAndAnywhere(t *testing.T) {
	for _, size := range []uint64{1, 2, 7, 16, 17, 100} {
		const each = 200
		counts := make([]int, size*size)
		for seed := range each * size {
			seen := make([]bool, size)
			for i := range size {
				n := Permutation{size, Key(seed, 1)}.At(i)
				if counts[i*size+n]++; seen[n] {
					t.Fatalf("%d comes twice among %d", n, size)
				}
				seen[n] = true
			}
		}
		for place, count := range counts {
			if count < each*2/3 || count > each*4/3 {
				t.Fatalf("of %d, place %d has %d %d times, and not about %d", size, uint64(place)/size, uint64(place)%size, count, each)
			}
		}
	}
}
