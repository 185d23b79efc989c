package hostmem

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/testing/testenv"
)

func TestCopyBesideUnmappedPages(t *testing.T) {
	in, out := testenv.Fenced(t, 4096), testenv.Fenced(t, 4096)
	_, _ = rand.NewChaCha8([32]byte{}).Read(in)
	for size := range 700 {
		for _, more := range [][2]int{{0, 0}, {70, 0}, {0, 70}} {
			dst, src := out[len(out)-size-more[0]:], in[len(in)-size-more[1]:]
			clear(out)
			want := bytes.Clone(out)
			copy(want[len(out)-len(dst):], src)
			if n := Copy(dst, src); n != size || !bytes.Equal(out, want) {
				t.Fatalf("%d bytes into %d: %d are copied, or the wrong ones", len(src), len(dst), n)
			}
		}
	}
}
