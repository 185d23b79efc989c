package search

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"strings"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/automaton"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfilter"
)

func putTexts(r *kerneltest.Rig, texts [][]byte) Strings {
	offsets := []uint32{0}
	for i, text := range texts {
		offsets = append(offsets, offsets[i]+uint32(len(text)))
	}
	return Strings{
		Data: kerneltest.Put(r, bytes.Join(texts, nil)...), Offsets: kernel.Ptr[byte](kerneltest.Put(r, offsets...)),
		Size: uint64(offsets[len(texts)]), Count: uint32(len(texts)), Width: 4,
	}
}

func newScan(t testing.TB, r *kerneltest.Rig, expression string, array Strings) (*Scan, kernel.Ptr[uint32]) {
	a := columntest.Must(automaton.Compile(false, columntest.Must(syntax.Parse(expression, syntax.Perl))))
	on, block, err := Upload(r, a)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(block.Release)
	var plan backend.Plan
	s := NewScan(&plan, on)
	at := s.Add(array)
	t.Cleanup(columntest.Must(plan.Commit(r)).Release)
	return s, *at
}

func checkScan(t *testing.T, r *kerneltest.Rig, texts [][]byte, expressions ...string) {
	t.Helper()
	array := putTexts(r, texts)
	for _, expression := range expressions {
		s, at := newScan(t, r, expression, array)
		s.Run(r)
		bitmap, oracle := kerneltest.Get(r, at, (len(texts)+31)/32), regexp.MustCompile(expression)
		for i := range 32 * len(bitmap) {
			if got := bitmap[i/32]>>(i%32)&1 == 1; got != (i < len(texts) && oracle.Match(texts[i])) {
				t.Fatalf("%q gives %v for string %d of %d", expression, got, i, len(texts))
			}
		}
	}
}

func TestScanningStringsOfSkewedLengths(t *testing.T) {
	kerneltest.EachAndCapped(t, func(t *testing.T, r *kerneltest.Rig) {
		random := rand.New(rand.NewPCG(4, 1))
		for range 12 {
			texts := make([][]byte, 1+random.IntN(150))
			for i := range texts {
				texts[i] = randomfilter.Text(random, random.IntN(1<<random.IntN(12)))
			}
			// The first three depend on every character, so that one which is lost or taken twice shows.
			checkScan(t, r, texts, `(?s)^(..)*$`, `^(\PL*\pL\PL*\pL)*\PL*$`, `^([^\x{fffd}]*\x{fffd}[^\x{fffd}]*\x{fffd})*$`,
				randomfilter.Expression(random), randomfilter.Expression(random), "(?s)k.*é.*日1")
		}
	})
}

func TestScanningStringsLongerThanAJob(t *testing.T) {
	filler := strings.Repeat("some wörds ", byteTile/11)
	texts := [][]byte{nil, []byte("one" + filler + "two"), []byte("two" + filler + "one"), nil, nil, []byte("one\n" + filler[:70_000] + "two"), nil}
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		checkScan(t, r, texts, `one.*two`, `^two`, `two$`, `^[^\n]*$`)
		checkScan(t, r, make([][]byte, 70), `^$`, `.`)
	})
}

func BenchmarkScan(b *testing.B) {
	random := rand.New(rand.NewPCG(4, 2))
	for name, length := range map[string]int{"50 bytes": 50, "3000 bytes": 3000, "8 MB": 8 << 20} {
		b.Run(name, func(b *testing.B) {
			r, data := kerneltest.New(b, kerneltest.GPU(b)), make([]byte, 256<<20)
			for i := range data {
				data[i] = "etaoinshrdlu  ,."[random.IntN(16)]
			}
			var texts [][]byte
			for len(data) > 0 {
				n := min(1+random.IntN(2*length), len(data))
				texts, data = append(texts, data[:n]), data[n:]
			}
			array := putTexts(r, texts)
			s, _ := newScan(b, r, `[\w.]+@\w+\.(com|org)`, array)
			b.SetBytes(int64(array.Size))
			for b.Loop() {
				s.Run(r)
				r.Finish()
			}
		})
	}
}
