package fuzz

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/automaton"
	"github.com/pqgpu/parquet-gpu/internal/host/like"
	"github.com/pqgpu/parquet-gpu/internal/stages/search"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// FuzzSearch matches a pattern against lines of text, of which the first is repeated to skew
// their lengths, and compares with matching each line by itself.
func FuzzSearch(f *testing.F) {
	for i, pattern := range []string{"%ab%", "a_%é", "%K_%b%", `%\%%`, "%" + strings.Repeat("a_", 20) + "%"} {
		f.Add(pattern, []byte("ab\n\naÉké\n100%\n\xe2\x82kab\x80"), i%2 == 0, uint8(40*i))
	}
	f.Fuzz(func(t *testing.T, text string, lines []byte, ignoreCase bool, repeats uint8) {
		pattern, err := like.Compile(text[:min(len(text), 200)], `\`, ignoreCase)
		if err != nil {
			return
		}
		texts, offsets := bytes.Split(lines[:min(len(lines), 1000)], []byte("\n")), []uint32{0}
		texts[0] = bytes.Repeat(texts[0], 1+int(repeats))
		for i, text := range texts {
			offsets = append(offsets, offsets[i]+uint32(len(text)))
		}
		watchLeaks(t)
		for name, device := range map[string]backend.Device{"CPU": backend.CPU(), "GPU": gpu} {
			if device == nil {
				continue
			}
			var plan backend.Plan
			var scratch search.Scratch
			rig, s := kerneltest.New(t, device), search.New(&plan, &scratch, pattern)
			at := s.Add(search.Strings{
				Data: kerneltest.Put(rig, bytes.Join(texts, nil)...), Offsets: kernel.Ptr[byte](kerneltest.Put(rig, offsets...)),
				Size: uint64(offsets[len(texts)]), Count: uint32(len(texts)), Width: 4,
			})
			scratch.Reserve(&plan)
			t.Cleanup(columntest.Must(plan.Commit(rig)).Release)
			s.Run(rig)
			bitmap := kerneltest.Get(rig, *at, (len(texts)+31)/32)
			for i, text := range texts {
				if got := bitmap[i/32]>>(i%32)&1 == 1; got != pattern.Matches(text) {
					t.Errorf("on the %s, line %d gives %v", name, i, got)
				}
			}
		}
	})
}

// FuzzRegexp filters lines of text, of which the first is repeated to skew their lengths, and compares with package regexp.
func FuzzRegexp(f *testing.F) {
	for i, expression := range []string{`a.b`, `(?i)^k\pL*$`, `\bab\b|é+`, `(?s)^(..)*$`, `\x{fffd}{2}`, `(?m)^b$`} {
		f.Add(expression, []byte("a é b\tab\t\tKé\t\xe2\x82\ta\nb"), uint8(50*i))
	}
	f.Fuzz(func(t *testing.T, expression string, lines []byte, repeats uint8) {
		oracle, err := regexp.Compile(expression)
		if err != nil || len(expression) > 60 {
			return
		}
		texts, want := strings.Split(string(lines[:min(len(lines), 1000)]), "\t"), int64(0)
		texts[0] = strings.Repeat(texts[0], 1+int(repeats))
		for _, text := range texts {
			if oracle.MatchString(text) {
				want++
			}
		}
		watchLeaks(t)
		data := testfile.Column(testfile.Required("s", parquet.Types.ByteArray), testfile.PlainPage(texts...)).Bytes()
		got, err := compare(kerneltest.Context(t), data, 0, pqgpu.WithFilter(filter.Matches("s", expression)), pqgpu.WithMemoryLimit(64<<20))
		if errors.Is(err, automaton.ErrTooLarge) {
			return
		}
		for _, b := range got.batches {
			want -= b.rows
		}
		if err != nil || got.refusal != nil || want != 0 {
			t.Errorf("%d rows too few: %v, %v", want, got, err)
		}
	})
}
