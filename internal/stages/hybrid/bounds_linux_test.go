package hybrid

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/testenv"
)

// Assembly has no bounds checks, so here each buffer ends where an unmapped page starts.
func TestShortRunsOfIndicesBesideUnmappedPages(t *testing.T) {
	r, decoded := rand.New(rand.NewPCG(4, 4)), map[bool]int{}
	inputs, outputs := testenv.Fenced(t, 32<<10), kernel.As[uint32](testenv.Fenced(t, 32<<10))
	for round := range 1500 {
		plain, width := round%2 == 0, r.IntN(maxWidth+1)
		stream := soundIndices(r, pick(r, shapes...), width, 1+r.IntN(3000)).data[1:]
		if round%3 == 0 {
			stream = damage(r, stream)
		}
		data, out := inputs[len(inputs)-len(stream):], outputs[len(outputs)-r.IntN(3000):]
		copy(data, stream)
		decode := shortIndexDecoders[width]
		if plain {
			decode = repeatShort
		}
		done, used, highest := decode(out, data, uint(width))
		want := literal(stream[:used], width, done+1)
		if decoded[plain] += done; !slices.Equal(out[:done], want) || highest != slices.Max(append(want, 0)) {
			t.Fatalf("round %d: %d values of %d bits from %d bytes are wrong, or their highest, %d", round, done, width, used, highest)
		}
	}
	if decoded[false] == 0 || decoded[true] == 0 {
		t.Errorf("the decoders take %v values", decoded)
	}
}
