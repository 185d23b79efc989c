package rowset

import (
	"iter"
	"math/bits"
)

// stretch is the rows that a part spans.
type stretch struct {
	from, to int64
	words    []uint64 // from that of the first row on, or nil if the part is full
}

// stretches yields the parts, cut to rows [from, to).
func (s *Set) stretches(from, to int64) iter.Seq[stretch] {
	return func(yield func(stretch) bool) {
		if from >= to {
			return
		}
		if s == nil {
			yield(stretch{from, to, nil})
			return
		}
		for _, p := range s.parts[s.reaching(from/wordRows):] {
			r := stretch{from: max(p.from*wordRows, from), to: min((p.to-1)*wordRows+wordRows-1, to-1) + 1}
			if p.at != full {
				r.words = s.words[p.at:][r.from/wordRows-p.from : p.to-p.from]
			}
			if r.from >= to || !yield(r) {
				return
			}
		}
	}
}

// Runs returns the start and the end of each run of the set's rows in [from, to).
func (s *Set) Runs(from, to int64) (edges []int64) {
	add := func(from, to int64) {
		if last := len(edges) - 1; last > 0 && edges[last] == from {
			edges[last] = to
		} else {
			edges = append(edges, from, to)
		}
	}
	for r := range s.stretches(from, to) {
		if r.words == nil {
			add(r.from, r.to)
			continue
		}
		for index, word := range s.wordsIn(r.from, r.to) {
			for word != 0 {
				carried := word + word&-word // clears the lowest run, and sets the bit after it
				add(index*wordRows+int64(bits.TrailingZeros64(word)), index*wordRows+int64(bits.TrailingZeros64(carried)))
				word &= carried
			}
		}
	}
	return edges
}

// FromRuns is the inverse of Runs.
func FromRuns(edges []int64) *Set {
	s := new(Set)
	for ; len(edges) > 0; edges = edges[2:] {
		s.AddRange(edges[0], edges[1])
	}
	return s
}

// LongestGap returns the most rows in a row that the set lacks in [from, to), or up to 63 more,
// but all of them only if it has none.
func (s *Set) LongestGap(from, to int64) (longest int64) {
	next := from
	for r := range s.stretches(from, to) {
		if r.words == nil {
			longest, next = max(longest, r.from-next), r.to
			continue
		}
		first, last := r.from/wordRows, (r.to-1)/wordRows
		for i, word := range r.words[:last-first+1] {
			index := first + int64(i)
			if index == first || index == last {
				word &= within(index, r.from, r.to)
			}
			if word != 0 {
				low, high := bits.TrailingZeros64(word), bits.Len64(word)
				longest = max(longest, index*wordRows+int64(low)-next, int64(high-low-bits.OnesCount64(word)))
				next = index*wordRows + int64(high)
			}
		}
	}
	return max(longest, to-next)
}
