package automaton

import "slices"

// attempts is a state of the table: the matches that a text may be in the middle of, from the oldest down to the
// one that starts next. The younger ones are an earlier state of the table, whose row so needs only the oldest's
// edges to become this one's. For a list of words, that is the algorithm of Aho and Corasick.
type attempts struct {
	oldest  int32 // a state of the anchored automaton
	younger int32 // or none
}

// The numbers of states that are no attempts.
const (
	none    = -1
	dead    = 0
	matched = 1
)

type searcher struct {
	*coverage
	width   int
	states  []attempts
	numbers map[attempts]int32
	fresh   []uint32 // the row of a state without attempts: each class leads to a new one
}

// anywhere returns the table of the matches that start anywhere, unless it is too large.
func anywhere(a *anchored) (_ *Automaton, ok bool) {
	width := len(a.classes.samples)
	most := min(MaxStates, MaxEntries/width)
	usual := min(len(a.program.Inst), most) + matched + 1
	s := searcher{
		coverage: newCoverage(a), width: width, states: make([]attempts, matched+1, usual), numbers: make(map[attempts]int32, usual), fresh: make([]uint32, width),
	}
	samples := a.classes.samples[End+1:]
	if slices.ContainsFunc(samples, func(last rune) bool { return len(a.edges(a.root(last))) > 0 }) {
		for i, last := range samples {
			s.fresh[End+1+i] = s.state(attempts{a.root(last), none})
		}
	}
	start := s.state(attempts{a.root(a.classes.before), none})
	table := append(make([]uint32, width, usual*width), slices.Repeat([]uint32{uint32(matched * width)}, width)...)
	for n := matched + 1; n < len(s.states); n++ {
		if len(s.states) > most || !a.work.spend(width/4) {
			return nil, false
		}
		own, row := s.states[n], s.fresh
		if own.younger != none {
			row = table[int(own.younger)*width:][:width]
		}
		if len(table)+width > cap(table) {
			table = slices.Grow(table, len(table))
		}
		table = append(table, row...)
		for _, e := range a.edges(own.oldest) {
			entry := &table[n*width+int(e.class)]
			*entry = s.with(e.to, *entry)
		}
	}
	return &Automaton{Table: table, Start: start, Matched: uint32(matched * width)}, a.work.spend(0)
}

// with adds an attempt to a state, as its oldest, unless a younger one covers it.
func (s *searcher) with(attempt int32, state uint32) uint32 {
	younger := int32(state) / int32(s.width)
	if attempt == found || younger == matched {
		return uint32(matched * s.width)
	}
	for n := younger; n > matched; n = s.states[n].younger {
		if s.work.spend(1); s.covers(pair{s.states[n].oldest, attempt}) {
			return state
		}
	}
	return s.state(attempts{attempt, younger})
}

// state returns that of some attempts, as the table has it.
func (s *searcher) state(a attempts) uint32 {
	s.work.spend(4)
	number, ok := s.numbers[a]
	if !ok {
		number, s.numbers[a] = int32(len(s.states)), int32(len(s.states))
		s.states = append(s.states, a)
	}
	return uint32(int(number) * s.width)
}
