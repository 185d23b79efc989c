package rowset

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// random returns a set with runs and gaps of many lengths, and its rows.
func random(r *rand.Rand) (s *Set, rows []int64) {
	s = new(Set)
	length := func() int64 { return r.Int64N(1 << r.IntN(10)) }
	for next := length(); next < 20_000; next += length() {
		end := next + length()
		for s.AddRange(next, end); next < end; next++ {
			rows = append(rows, next)
		}
	}
	return s, rows
}

func between(rows []int64, from, to int64) []int64 {
	return slices.DeleteFunc(slices.Clone(rows), func(row int64) bool { return row < from || row >= to })
}

func rowsOf(s *Set) (rows []int64) {
	for rank := range s.Count(0, math.MaxInt64) {
		rows = append(rows, s.Row(rank))
	}
	return rows
}

func TestASetAgreesWithAListOfItsRows(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		s, all := random(r)
		if !slices.Equal(rowsOf(s), all) {
			t.Fatal("the rows differ")
		}
		from := r.Int64N(20_000)
		to := from + 1 + r.Int64N(1<<r.IntN(15))
		rows := between(all, from, to)
		bitmap, first := s.Bitmap([]uint64{1, 2}, from, to)
		var set []int64
		for i := range int64(64 * len(bitmap)) {
			if bitmap[i/64]>>(i%64)&1 == 1 {
				set = append(set, first+i)
			}
		}
		longest, next := int64(0), from
		for _, row := range append(slices.Clone(rows), to) {
			longest, next = max(longest, row-next), row+1
		}
		var copied Set
		copied.Add(s, from, to)
		if gap := s.LongestGap(from, to); s.Count(from, to) != int64(len(rows)) || !slices.Equal(set, rows) ||
			!slices.Equal(rowsOf(&copied), rows) || gap < longest || gap > longest+63 {
			t.Fatalf("rows [%d, %d): %d of them, and a gap of %d; want %d and %d", from, to, s.Count(from, to), gap, len(rows), longest)
		}
	}
}

func TestAMaskChoosesAmongTheRowsOfASet(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 50 {
		s, all := random(r)
		if i%5 == 0 {
			s, all = nil, make([]int64, 20_000)
			for row := range all {
				all[row] = int64(row)
			}
		}
		var got Set
		var want []int64
		for from := int64(0); from < 15_000; {
			to := min(from+r.Int64N(5000<<(i%4)), 20_000)
			rows := between(all, from, to)
			mask := make([]uint64, (len(rows)+63)/64)
			for k, row := range rows {
				if r.IntN(3) == 0 {
					mask[k/64], want = mask[k/64]|1<<(k%64), append(want, row)
				}
			}
			got.AddMasked(s, from, to, mask)
			from = to
		}
		if !slices.Equal(rowsOf(&got), want) {
			t.Fatalf("case %d: the rows differ", i)
		}
	}
}

func TestHugeRangesTakeLittleMemory(t *testing.T) {
	var s Set
	s.AddRange(5, 1<<60)
	s.AddRange(math.MaxInt64-1, math.MaxInt64)
	if s.Count(0, math.MaxInt64) != 1<<60-4 || s.Row(1<<60-5) != math.MaxInt64-1 || s.LongestGap(0, math.MaxInt64) != math.MaxInt64-1-1<<60 {
		t.Errorf("got %+v", s)
	}
}

func TestRowsAreTakenOutAndRunsGoBothWays(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 3))
	for i := range 100 {
		s, all := random(r)
		from, to := r.Int64N(3000), 3000+r.Int64N(17_000)
		if i%3 == 0 {
			s, all = nil, rowsOf(FromRuns([]int64{from, to}))
		}
		const first = 12_345
		var out []int64
		for row, step := from+r.Int64N(2), int64(2)<<r.IntN(13); row < to; row += r.Int64N(step) {
			out = append(out, first+row)
		}
		want := slices.DeleteFunc(between(all, from, to), func(row int64) bool { _, ok := slices.BinarySearch(out, first+row); return ok })
		kept := s.Without(from, to, out, first)
		if !slices.Equal(rowsOf(kept), want) || !slices.Equal(rowsOf(FromRuns(kept.Runs(from, to))), want) {
			t.Fatalf("set %d differs", i)
		}
	}
	huge := (*Set)(nil).Without(0, math.MaxInt64, []int64{5, math.MaxInt64 - 1}, 0)
	var copied Set
	if copied.Add(huge, 1, math.MaxInt64); !slices.Equal(copied.Runs(0, math.MaxInt64), []int64{1, 5, 6, math.MaxInt64 - 1}) {
		t.Errorf("got %v", copied.Runs(0, math.MaxInt64))
	}
}
