package delta

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
)

func letters(rng *rand.Rand, size int) string {
	text := make([]byte, size)
	for i := range text {
		text[i] = 'a' + byte(rng.IntN(26))
	}
	return string(text)
}

func sortedKeys(rng *rand.Rand, stem string, count int) []string {
	keys := make([]string, count)
	for i := range keys {
		keys[i] = stem + letters(rng, 4+rng.IntN(12))
	}
	slices.Sort(keys)
	return keys
}

// staircase returns values that each add a letter to the one before.
func staircase(rng *rand.Rand, count int) []string {
	values, text := make([]string, count), letters(rng, count)
	for i := range values {
		values[i] = text[:i+1]
	}
	return values
}

func hugeAmongShort(rng *rand.Rand, count, size int) []string {
	values := sortedKeys(rng, "", count)
	values[count/2] += letters(rng, size)
	return values
}

// ragged returns values that keep any part of the one before, and add up to most bytes.
func ragged(rng *rand.Rand, count, most int) []string {
	values, value := make([]string, count), ""
	for i := range values {
		value = value[:rng.IntN(len(value)+1)] + letters(rng, rng.IntN(most+1))
		values[i] = value
	}
	return values
}

// measured puts a DELTA_BYTE_ARRAY page on the device, and returns the job of all its values.
func measured(r *kerneltest.Rig, data []byte, values int) ExpandJob {
	job := lengthsJob(r, kerneltest.PutPage(r, data, values%16, values), values, true)
	backend.Run(r, Lengths, []LengthsJob{job})
	chars := kerneltest.Get(r, job.Page, 1)[0].Data
	return ExpandJob{Chars: chars, Offsets: job.Offsets, Prefixes: job.Prefixes, Suffixes: job.Suffixes, To: uint32(values)}
}

func checkRanges(t *testing.T, r *kerneltest.Rig, values []string) {
	t.Helper()
	job, n := measured(r, testfile.DeltaByteArray(usual, values...), len(values)), len(values)
	for i, span := range [][2]int{{0, n}, {0, 0}, {0, 1}, {n - 1, n}, {n / 2, n/2 + 2}, {n / 3, n - 1}} {
		margin, text := strings.Repeat("#", i+1), strings.Join(values[span[0]:span[1]], "")
		want := margin + text + margin
		buffer := kerneltest.Put(r, []byte(strings.Repeat("#", len(want)))...)
		job.Out, job.From, job.To = buffer.Add(int64(len(margin))), uint32(span[0]), uint32(span[1])
		backend.Run(r, Expand, AppendExpand(nil, r, job))
		if got := string(kerneltest.Get(r, buffer, len(want))); got != want {
			t.Errorf("values %d up to %d:\n got %.100q\nwant %.100q", span[0], span[1], got, want)
		}
	}
}

func TestExpandAnyRange(t *testing.T) {
	rng := seeded()
	descending := staircase(rng, 300)
	slices.Reverse(descending)
	for name, values := range map[string][]string{
		"sorted keys":      sortedKeys(rng, "key/", 4500),
		"long stem":        sortedKeys(rng, letters(rng, 70), 600),
		"staircase":        staircase(rng, 600),
		"descending":       descending,
		"huge among short": hugeAmongShort(rng, 700, 100_000),
		"all the same":     slices.Repeat([]string{letters(rng, 33)}, 600),
		"all empty":        make([]string, 50),
		"ragged and short": ragged(rng, 600, 2),
		"ragged":           ragged(rng, 600, 40),
		"ragged and long":  ragged(rng, 40, 700),
	} {
		t.Run(name, func(t *testing.T) {
			kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) { checkRanges(t, r, values) })
		})
	}
}

func TestExpandMoreJobsThanBlocks(t *testing.T) {
	kerneltest.Cap(t, 1)
	checkRanges(t, kerneltest.New(t, kerneltest.GPU(t)), ragged(seeded(), 4500, 20))
}

func TestExpandWhereOffsetsWrap(t *testing.T) {
	const length, count = 1<<16 + 1, 1<<16 + 1 // The last values straddle 2^32.
	value := letters(seeded(), length)
	prefixes, suffixes := slices.Repeat([]int32{length}, count), make([]string, count)
	prefixes[0], suffixes[0] = 0, value
	data := append(testfile.Delta(usual, prefixes...), testfile.DeltaLength(usual, suffixes...)...)
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		job := measured(r, data, count)
		job.From, job.Out = count-3, kerneltest.Alloc[byte](r, 3*length)
		backend.Run(r, Expand, AppendExpand(nil, r, job))
		if got := string(kerneltest.Get(r, job.Out, 3*length)); got != strings.Repeat(value, 3) {
			t.Error("the last three values differ from the first")
		}
	})
}

func TestAppendExpandMakesFewJobsOfAHugePage(t *testing.T) {
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		const from, to = 5, 1<<31 - 1
		jobs, next := AppendExpand(nil, r, ExpandJob{From: from, To: to}), uint32(from)
		for _, job := range jobs {
			if job.From != next || job.Before != next-from {
				t.Fatalf("after value %d comes %+v", next, job)
			}
			next = job.To
		}
		if next != to || len(jobs) > 32 {
			t.Errorf("%d jobs end at %d", len(jobs), next)
		}
	})
}
