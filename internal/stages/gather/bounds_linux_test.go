package gather

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/testenv"
)

// Assembly has no bounds checks, so here each buffer ends where an unmapped page starts.

// atEnd copies values to the end of some memory.
func atEnd[T any](memory []byte, values []T) []T {
	end := memory[len(memory)-len(kernel.Bytes(values)):]
	copy(end, kernel.Bytes(values))
	return kernel.As[T](end)
}

func TestStringLoopsBesideUnmappedPages(t *testing.T) {
	random, copied := rand.New(rand.NewPCG(12, 12)), map[bool]int{}
	var memory [4][]byte
	for i := range memory {
		memory[i] = testenv.Fenced(t, 32<<10)
	}
	for round := range 4000 {
		plain, gap, reach := round&1 == 0, round&2*2, []uint{shortReach, middleReach, stretchSize}[round%3]
		count, length := 1+random.IntN(60), rarely(10, 400, random.IntN(110))
		p := newPage(random, count, round&4*5, func() []byte { return noise(random, length(random)) })
		var data, want []byte
		for _, entry := range p.entries {
			data = append(append(data, make([]byte, gap)...), entry...)
		}
		for i := range count {
			want = append(want, p.value(i)...)
		}
		out, offsets := atEnd(memory[0], filler(random.IntN(len(want)+200))), atEnd(memory[1], page{entries: p.entries}.sums(len(p.entries), nearWrap))
		inOrder, indexed := vector.copyInOrder, vector.copyIndexed
		if plain {
			inOrder, indexed = copyInOrder, copyIndexed
		}
		var values int
		var size uint
		if p.indices == nil {
			values, size = inOrder(out, atEnd(memory[2], data[gap:]), offsets, uint(gap), reach)
		} else {
			values, size = indexed(out, atEnd(memory[2], data), offsets, atEnd(memory[3], p.indices), nearWrap, uint(gap), reach)
		}
		if copied[plain] += values; size != uint(p.sums(values, 0)[values]) || !bytes.Equal(out[:size], want[:size]) {
			t.Fatalf("round %d: the %d bytes of %d strings are wrong", round, size, values)
		}
	}
	if copied[false] == 0 || copied[true] == 0 {
		t.Errorf("the loops take %v strings", copied)
	}
}

func TestLookUpBesideUnmappedPagesStopsBeforeAnIndexBeyondTheEntries(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 13))
	outputs, dictionaries, lists := testenv.Fenced(t, 4096), testenv.Fenced(t, 4096), testenv.Fenced(t, 4096)
	for round := range 2000 {
		width, count, entries := 1<<(round%4), 1+random.IntN(70), 1+random.IntN(9)
		p := newPage(random, count, entries, func() []byte { return noise(random, max(width, 4)) })
		sound := random.IntN(2 * count)
		if sound < count {
			p.indices[sound] = uint32(entries + random.IntN(2)*1e9)
		}
		out := atEnd(outputs, filler(count*width))
		done := vector.lookUp(out, atEnd(dictionaries, slices.Concat(p.entries...)), atEnd(lists, p.indices), width)
		for i := range done {
			if i >= sound || !bytes.Equal(out[i*width:][:width], p.value(i)[:width]) {
				t.Fatalf("round %d: value %d of %d is wrong", round, i, done)
			}
		}
	}
}
