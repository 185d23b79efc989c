package hostcodec

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/testing/testenv"
)

// Assembly has no bounds checks, and guard bytes do not show a stray read.
func TestSnappyBesideUnmappedPages(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	in, out := testenv.Fenced(t, 32<<10), testenv.Fenced(t, 32<<10)
	for i := range 30_000 {
		block, size := randomSnappy(random, 1+random.IntN(60))
		sound := i%3 == 0
		if _, header := binary.Uvarint(block); !sound {
			size = max(size+random.IntN(400)-200, 0)
			block = append(binary.AppendUvarint(nil, uint64(size)), block[header:]...)
			block[random.IntN(len(block))] = byte(random.Uint32())
		}
		for _, at := range [][2]int{{0, 0}, {len(out) - size, len(in) - len(block)}} {
			dst, src := out[at[0]:][:size], in[at[1]:][:len(block)]
			copy(src, block)
			if err := Decompress(codecs.Snappy, dst, src); sound && err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestInflateBesideUnmappedPages(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 14))
	in, out := testenv.Fenced(t, 8<<10), testenv.Fenced(t, 8<<10)
	for range 200 {
		stream, plain := randomDeflate(t, random, random.IntN(4000))
		for round := range 100 {
			size, length := len(plain), len(stream)
			switch round % 3 {
			case 1:
				size = random.IntN(size + 1)
			case 2:
				size, length = len(out), random.IntN(length+1)
			}
			for _, at := range [][2]int{{0, 0}, {len(out) - size, len(in) - length}} {
				dst, src := out[at[0]:][:size], in[at[1]:][:length]
				if copy(src, stream); round >= 50 && length > 0 {
					src[random.IntN(length)] = byte(random.Uint32())
				}
				if _, _, err := inflate(dst, src); round < 50 && (err == nil) != (size >= len(plain) && length == len(stream)) {
					t.Fatalf("%d of %d bytes into %d of %d: %v", length, len(stream), size, len(plain), err)
				}
			}
		}
	}
}
