package search

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/like"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

// put returns texts as an array whose offsets have a type.
func put[T uint32 | uint64](r *kerneltest.Rig, texts [][]byte) Strings {
	offsets := make([]T, len(texts)+1)
	for i, text := range texts {
		offsets[i+1] = offsets[i] + T(len(text))
	}
	return putBuffers(r, bytes.Join(texts, nil), offsets)
}

func putBuffers[T uint32 | uint64](r *kerneltest.Rig, data []byte, offsets []T) Strings {
	return Strings{
		Data: kerneltest.Put(r, data...), Offsets: kernel.Ptr[byte](kerneltest.Put(r, offsets...)),
		Size: uint64(len(data)), Count: uint32(len(offsets) - 1), Width: uint32(len(kernel.Bytes(offsets[:1]))),
	}
}

func prepare(tb testing.TB, r *kerneltest.Rig, pattern *like.Pattern, array Strings) (*Search, kernel.Ptr[uint32]) {
	var plan backend.Plan
	scratch := new(Scratch)
	s := New(&plan, scratch, pattern)
	bitmap := s.Add(array)
	scratch.Reserve(&plan)
	tb.Cleanup(columntest.Must(plan.Commit(r)).Release)
	return s, *bitmap
}

// check compares a search with matching one text at a time, and returns how many match.
func check(t *testing.T, r *kerneltest.Rig, text string, ignoreCase bool, array Strings, texts [][]byte) (matches int) {
	t.Helper()
	pattern := columntest.Must(like.Compile(text, "", ignoreCase))
	s, at := prepare(t, r, pattern, array)
	s.Run(r)
	bitmap := kerneltest.Get(r, at, (len(texts)+31)/32)
	for i := range 32 * len(bitmap) {
		want := i < len(texts) && pattern.Matches(texts[i])
		if got := bitmap[i/32]>>(i%32)&1 == 1; got != want {
			t.Fatalf("string %d of %d like %q, ignoring case %v: got %v", i, len(texts), text, ignoreCase, got)
		} else if got {
			matches++
		}
	}
	return matches
}

func TestRandomPatternsOnStringsOfSkewedLengths(t *testing.T) {
	letters := []string{"a", "b", "a", "K", "k", "K", "é", "É", "😀", "\xe2\x82", "\x80"}
	kerneltest.EachAndCapped(t, func(t *testing.T, r *kerneltest.Rig) {
		random, matches := rand.New(rand.NewPCG(1, 1)), 0
		word := func(n int, from ...string) string {
			var b strings.Builder
			for range n {
				b.WriteString(from[random.IntN(len(from))])
			}
			return b.String()
		}
		for round := range 22 {
			some, texts := letters[:1+round%len(letters)], make([][]byte, 1+random.IntN(100))
			for i := range texts {
				texts[i] = []byte(word(random.IntN(1<<random.IntN(10)), some...))
			}
			array := put[uint32](r, texts)
			if round%2 == 1 {
				array = put[uint64](r, texts)
			}
			for i := range 12 {
				pattern := word(random.IntN(8), append([]string{"%", "%", "_"}, some...)...)
				if i < 4 { // On both sides of a vector, and of a word of state.
					pattern = "%" + word([]int{17, 32, 33, 70}[i]-1, []string{"a", "_"}[:1+round%2]...) + some[len(some)/2] + "%"
				}
				matches += check(t, r, pattern, random.IntN(2) == 0, array, texts)
			}
		}
		if matches < 1000 {
			t.Errorf("only %d strings matched", matches)
		}
	})
}

func TestAnOccurrenceMayCrossJobsButNotStrings(t *testing.T) {
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		for _, word := range []string{"needle", "néédle", strings.Repeat("long", 10)} {
			across := strings.Repeat(".", byteTile-3) + word + "." + word + "!"
			texts := [][]byte{[]byte(across), []byte(word[:4]), {}, []byte(word[4:])}
			array := put[uint32](r, texts)
			if check(t, r, "%"+word+"%"+word+"%", false, array, texts)+check(t, r, "%"+word+"%", true, array, texts) != 2 {
				t.Errorf("%s is not found", word)
			}
		}
	})
}

func TestStringsOfOneSizeAndOfNone(t *testing.T) {
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		texts := [][]byte{[]byte("abc"), []byte("bca"), []byte("cab")}
		fixed := Strings{Data: kerneltest.Put(r, bytes.Join(texts, nil)...), Size: 9, Count: 3, Width: 3}
		empty := make([][]byte, stringTile+1)
		for pattern, want := range map[string]int{"%ab%": 2, "%cb%": 0, "%": 3 + len(empty), "": len(empty), "%a%b%c%": 1} {
			if got := check(t, r, pattern, false, fixed, texts) + check(t, r, pattern, false, put[uint32](r, empty), empty); got != want {
				t.Errorf("%q matches %d", pattern, got)
			}
		}
	})
}

// BenchmarkSearch goes through words in strings of two sizes. One word in a thousand is the one that is sought.
func BenchmarkSearch(b *testing.B) {
	for _, c := range []struct {
		name, pattern string
		ignoreCase    bool
		size          int
	}{
		{"contains/short", "%needle%", false, 50}, {"contains/long", "%needle%", false, 3000},
		{"common/long", "%e%", false, 3000}, {"ilike/long", "%NEED_E%", true, 3000},
	} {
		b.Run(c.name, func(b *testing.B) {
			random, page := rand.New(rand.NewPCG(1, 2)), []byte{}
			for len(page) < 1<<20 {
				for range 2 + random.IntN(7) {
					page = append(page, "eeettaaoinshrdlucmfwypvbgk"[random.IntN(26)])
				}
				if page = append(page, ' '); random.IntN(1000) == 0 {
					page = append(page, "needle "...)
				}
			}
			kerneltest.Throughput(b, 1024, func(b *testing.B, r *kerneltest.Rig, pages int) (func(), int) {
				data, offsets := bytes.Repeat(page, pages), []uint32{0}
				for end := 0; end < len(data); offsets = append(offsets, uint32(end)) {
					end = min(end+random.IntN(2*c.size), len(data))
				}
				s, _ := prepare(b, r, columntest.Must(like.Compile(c.pattern, "", c.ignoreCase)), putBuffers(r, data, offsets))
				return func() { s.Run(r) }, len(data)
			})
		})
	}
}
