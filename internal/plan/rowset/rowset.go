// Package rowset holds a selection of a row group's rows. Row numbers, page indexes and filters
// all end as one. Its size follows the rows that it has, and not those that lie between.
package rowset

import (
	"iter"
	"math/bits"
	"slices"
	"sort"
)

const (
	wordRows = 64
	allOnes  = ^uint64(0)
	// A bitmap is short, so that counting within it is quick, and bridges a few empty words.
	mostWords, mostEmptyWords = 64, 4
	leastFullWords            = 16 // that are worth a part of their own
)

// Set is some rows. A nil Set has every row, and the zero Set none. Rows are added in ascending order.
type Set struct {
	parts []part
	words []uint64
	count int64
}

// part is the rows of words [from, to) of a bitmap of the whole row group.
type part struct {
	from, to int64
	before   int64 // rows in the earlier parts
	at       int   // its first word in Set.words, or full
}

const full = -1

// AddRange adds rows [from, to).
func (s *Set) AddRange(from, to int64) {
	if from >= to {
		return
	}
	first, last := from/wordRows, (to-1)/wordRows
	s.addWord(first, within(first, from, to))
	if last-first > leastFullWords {
		s.parts = append(s.parts, part{from: first + 1, to: last, before: s.count, at: full})
		s.count += (last - first - 1) * wordRows
	} else {
		for index := first + 1; index < last; index++ {
			s.addWord(index, allOnes)
		}
	}
	if first < last {
		s.addWord(last, within(last, from, to))
	}
}

// Add adds the rows that another set has in [from, to).
func (s *Set) Add(other *Set, from, to int64) {
	for r := range other.stretches(from, to) {
		if r.words == nil {
			s.AddRange(r.from, r.to)
			continue
		}
		for index, word := range other.wordsIn(r.from, r.to) {
			s.addWord(index, word)
		}
	}
}

// Without returns the set's rows in [from, to) but for some among them, which must not descend.
// Those are numbered from first, where the set's are from 0.
func (s *Set) Without(from, to int64, rows []int64, first int64) *Set {
	const partRows = mostWords * wordRows
	parts := min(int64(len(rows)), (to-from)/partRows+2)
	kept := &Set{parts: make([]part, 0, parts), words: make([]uint64, 0, parts*mostWords)}
	for len(rows) > 0 {
		start := (rows[0] - first) / partRows * partRows
		end := start + min(partRows, to-start)
		kept.Add(s, from, start)
		var words [mostWords]uint64
		s.fill(words[:], start/wordRows, max(from, start), end)
		for ; len(rows) > 0 && rows[0]-first < end; rows = rows[1:] {
			bit := uint(rows[0] - first - start)
			words[bit/wordRows] &^= 1 << (bit % wordRows)
		}
		kept.addBitmap(start/wordRows, words[:(end-start+wordRows-1)/wordRows])
		from = end
	}
	kept.Add(s, from, to)
	return kept
}

// addBitmap adds a part that starts at a word.
func (s *Set) addBitmap(index int64, words []uint64) {
	before := s.count
	for _, word := range words {
		s.count += int64(bits.OnesCount64(word))
	}
	if s.count > before {
		s.parts = append(s.parts, part{from: index, to: index + int64(len(words)), before: before, at: len(s.words)})
		s.words = append(s.words, words...)
	}
}

// AddMasked adds some of the rows that another set has in [from, to). The mask has a bit for each of them.
func (s *Set) AddMasked(other *Set, from, to int64, mask []uint64) {
	if other == nil && to-from > 2*mostWords*wordRows {
		s.addShifted(from, to, mask)
		return
	}
	next := 0
	for index, word := range other.wordsIn(from, to) {
		n := bits.OnesCount64(word)
		chosen := mask[next/wordRows] >> (next % wordRows)
		if next%wordRows+n > wordRows {
			chosen |= mask[next/wordRows+1] << (wordRows - next%wordRows)
		}
		s.addWord(index, deposit(chosen, word))
		next += n
	}
}

// addShifted is AddMasked for all rows. It adds whole parts at once where they have rows throughout.
func (s *Set) addShifted(from, to int64, mask []uint64) {
	first, end, shift := from/wordRows, (to-1)/wordRows+1, uint(from%wordRows)
	var room [mostWords]uint64
	var before uint64
	for index := first; index < end; index += mostWords {
		words, empty := room[:min(mostWords, end-index)], 0
		for i := range words {
			var own uint64
			if at := int(index-first) + i; at < len(mask) {
				own = mask[at]
			}
			if words[i], before = own<<shift|before>>(wordRows-shift), own; words[i] == 0 {
				empty++
			}
		}
		last := index + int64(len(words)) - 1
		if words[len(words)-1] &= within(last, from, to); index > first && last < end-1 && empty < mostWords/2 {
			s.words = slices.Grow(s.words, int(end-index))
			s.addBitmap(index, words)
			continue
		}
		for i, word := range words {
			s.addWord(index+int64(i), word)
		}
	}
}

// deposit moves the low bits of a word to the places of a mask's ones.
func deposit(low, mask uint64) (word uint64) {
	if mask == allOnes {
		return low
	}
	for ; mask != 0 && low != 0; mask, low = mask&(mask-1), low>>1 {
		word |= mask & -mask * (low & 1)
	}
	return word
}

func (s *Set) addWord(index int64, word uint64) {
	if word == 0 {
		return
	}
	last := len(s.parts) - 1
	if last < 0 || s.parts[last].at == full || index > s.parts[last].to+mostEmptyWords || index >= s.parts[last].from+mostWords {
		s.parts, last = append(s.parts, part{from: index, to: index, before: s.count, at: len(s.words)}), last+1
	}
	for p := &s.parts[last]; p.to <= index; p.to++ {
		s.words = append(s.words, 0)
	}
	s.words[len(s.words)-1] |= word
	s.count += int64(bits.OnesCount64(word))
}

// within returns the bits of a word that are rows [from, to), which it must overlap.
func within(index, from, to int64) uint64 {
	start := index * wordRows
	return allOnes << max(from-start, 0) & (allOnes >> (wordRows - min(to-start, wordRows)))
}

// reaching returns the index of the first part that ends after a word.
func (s *Set) reaching(index int64) int {
	return sort.Search(len(s.parts), func(i int) bool { return s.parts[i].to > index })
}

func (s *Set) word(p *part, index int64) uint64 {
	if p.at == full {
		return allOnes
	}
	return s.words[p.at+int(index-p.from)]
}

// wordsIn yields the words that have any of rows [from, to), with only those rows.
func (s *Set) wordsIn(from, to int64) iter.Seq2[int64, uint64] {
	return func(yield func(int64, uint64) bool) {
		if from >= to {
			return
		}
		first, end := from/wordRows, (to-1)/wordRows+1
		parts := []part{{to: end, at: full}}
		if s != nil {
			parts = s.parts[s.reaching(first):]
		}
		for i := 0; i < len(parts) && parts[i].from < end; i++ {
			for index := max(parts[i].from, first); index < min(parts[i].to, end); index++ {
				if word := s.word(&parts[i], index) & within(index, from, to); word != 0 && !yield(index, word) {
					return
				}
			}
		}
	}
}

// Rank returns how many of the set's rows come before a row.
func (s *Set) Rank(row int64) int64 {
	if s == nil {
		return row
	}
	index := row / wordRows
	i := s.reaching(index)
	if i == len(s.parts) {
		return s.count
	}
	p := &s.parts[i]
	if p.at == full || index < p.from {
		return p.before + max(row-p.from*wordRows, 0)
	}
	n := bits.OnesCount64(s.word(p, index) &^ (allOnes << (row % wordRows)))
	for _, word := range s.words[p.at:][:index-p.from] {
		n += bits.OnesCount64(word)
	}
	return p.before + int64(n)
}

// Count returns how many of rows [from, to) the set has.
func (s *Set) Count(from, to int64) int64 { return s.Rank(max(from, to)) - s.Rank(from) }

// Row returns the row of a rank, which the set must have.
func (s *Set) Row(rank int64) int64 {
	if s == nil {
		return rank
	}
	p := &s.parts[sort.Search(len(s.parts), func(i int) bool { return s.parts[i].before > rank })-1]
	if rank -= p.before; p.at == full {
		return p.from*wordRows + rank
	}
	for index := p.from; ; index++ {
		word := s.word(p, index)
		if n := int64(bits.OnesCount64(word)); rank >= n {
			rank -= n
			continue
		}
		return index*wordRows + int64(bits.TrailingZeros64(deposit(1<<rank, word)))
	}
}

// Bitmap returns the set's rows in [from, to) as bits, and the row of the first bit. It uses
// the memory of room if that is enough.
func (s *Set) Bitmap(room []uint64, from, to int64) (bitmap []uint64, first int64) {
	words := int((to-1)/wordRows - from/wordRows + 1)
	bitmap = slices.Grow(room[:0], words)[:words]
	clear(bitmap)
	s.fill(bitmap, from/wordRows, from, to)
	return bitmap, from - from%wordRows
}

// fill writes the set's rows in [from, to) to some words of zeros, which start at an index.
func (s *Set) fill(words []uint64, index, from, to int64) {
	first, last := from/wordRows, (to-1)/wordRows
	for r := range s.stretches(from, to) {
		start, end := r.from/wordRows, (r.to-1)/wordRows+1
		if own := words[start-index : end-index]; r.words != nil {
			copy(own, r.words)
		} else {
			for i := range own {
				own[i] = allOnes
			}
		}
	}
	words[first-index] &= within(first, from, to)
	words[last-index] &= within(last, from, to)
}
