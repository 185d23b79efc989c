package predicate

import (
	"slices"
	"sort"
)

// Set is a union of ranges of keys. Going up through the keys, membership
// flips at each edge, and an edge belongs to the range that it starts.
type Set struct {
	Lowest bool     // whether the keys below the first edge are in the set
	Edges  []string // strictly ascending
}

// rank returns the number of edges at or below a key.
func (s Set) rank(key string) int {
	return sort.Search(len(s.Edges), func(i int) bool { return s.Edges[i] > key })
}

// Has reports whether a key is in the set.
func (s Set) Has(key string) bool { return s.Lowest != (s.rank(key)%2 == 1) }

// Meets reports whether any key from low to high, both included, is in the set.
func (s Set) Meets(low, high string) bool { return s.Has(low) || s.rank(low) != s.rank(high) }

// Empty reports whether the set plainly has no keys.
func (s Set) Empty() bool { return !s.Lowest && len(s.Edges) == 0 }

// Points returns the keys of a set that has at most limit of them.
func (s Set) Points(d Domain, limit int) (keys []string, ok bool) {
	if s.Lowest || len(s.Edges)%2 == 1 {
		return nil, false
	}
	for pair := range slices.Chunk(s.Edges, 2) {
		for at := (cut{key: pair[0]}); at.key != pair[1]; at = d.after(at.key) {
			if keys = append(keys, at.key); len(keys) > limit || d.Order == Bytewise && d.after(at.key).key != pair[1] {
				return nil, false
			}
		}
	}
	return keys, true
}

// cut is the place just before a key, or the place after all keys.
type cut struct {
	key string
	end bool
}

func (c cut) compare(other cut) int {
	switch {
	case c == other:
		return 0
	case other.end || !c.end && c.key < other.key:
		return -1
	}
	return 1
}

// interval is the keys between two cuts.
type interval struct{ from, to cut }

func union(intervals ...interval) (s Set) {
	slices.SortFunc(intervals, func(a, b interval) int { return a.from.compare(b.from) })
	var cuts []cut
	for _, next := range intervals {
		switch last := len(cuts) - 1; {
		case next.from.compare(next.to) >= 0:
		case last < 0 || cuts[last].compare(next.from) < 0:
			cuts = append(cuts, next.from, next.to)
		case cuts[last].compare(next.to) < 0:
			cuts[last] = next.to
		}
	}
	for _, c := range cuts {
		if !c.end {
			s.Edges = append(s.Edges, c.key)
		}
	}
	return s
}
