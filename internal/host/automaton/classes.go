package automaton

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// classes is a partition of all characters.
type classes struct {
	starts  []rune     // of the ranges within which nothing is told apart, from 0 up
	ofRange []uint16   // the class of each
	ofSet   [][]uint16 // the classes in each set of characters that the program has
	setOf   []int      // the set that each instruction takes
	// samples has a character of each class, as package syntax takes it to decide ^, $ and \b. Classes that the
	// program's assertions cannot tell apart have the same.
	samples []rune
	before  rune // likewise, for what precedes a text
}

// takenBy returns the classes that an instruction takes.
func (c *classes) takenBy(instruction uint32) []uint16 { return c.ofSet[c.setOf[instruction]] }

// characters is pairs of the first and the last of some ranges.
type characters []rune

var (
	wordCharacters = characters{'0', '9', 'A', 'Z', '_', '_', 'a', 'z'}
	newline        = characters{'\n', '\n'}
)

// classify reports false if there would be too many classes.
func classify(program *syntax.Prog, work *budget) (_ *classes, ok bool) {
	sets, setOf, asserted := setsOf(program)
	c := &classes{starts: []rune{0, utf8.RuneSelf}, before: ' '}
	words, lines := asserted&(syntax.EmptyWordBoundary|syntax.EmptyNoWordBoundary) != 0, asserted&(syntax.EmptyBeginLine|syntax.EmptyEndLine) != 0
	if words {
		sets = append(sets, wordCharacters)
	}
	if lines {
		sets = append(sets, newline)
	}
	if asserted&(syntax.EmptyBeginLine|syntax.EmptyBeginText) != 0 {
		c.before = -1
	}
	members, ok := c.refine(sets, work)
	if !ok {
		return nil, false
	}
	c.ofSet, c.setOf = members, setOf
	c.samples = slices.Repeat([]rune{' '}, int(slices.Max(c.ofRange))+1)
	c.samples[End] = -1
	for i, first := range c.starts {
		if words && syntax.IsWordChar(first) {
			c.samples[c.ofRange[i]] = 'a'
		} else if lines && first == '\n' {
			c.samples[c.ofRange[i]] = '\n'
		}
	}
	return c, true
}

// setsOf returns the distinct sets that a program's instructions take, which one each does, and all that it asserts.
func setsOf(program *syntax.Prog) (sets []characters, setOf []int, asserted syntax.EmptyOp) {
	type key struct {
		single rune
		fold   bool
		ranges *rune // Repeats share these.
		count  int
	}
	known := map[key]int{}
	sets, setOf = []characters{nil}, make([]int, len(program.Inst))
	for pc, inst := range program.Inst {
		if inst.Op == syntax.InstEmptyWidth {
			asserted |= syntax.EmptyOp(inst.Arg)
		}
		if len(inst.Rune) == 0 {
			continue
		}
		k := key{ranges: &inst.Rune[0], count: len(inst.Rune)}
		if len(inst.Rune) == 1 {
			k = key{single: inst.Rune[0], fold: syntax.Flags(inst.Arg)&syntax.FoldCase != 0}
		}
		if known[k] == 0 {
			set := characters(inst.Rune)
			if k.ranges == nil {
				set = characters{k.single, k.single}
				for other := unicode.SimpleFold(k.single); k.fold && other != k.single; other = unicode.SimpleFold(other) {
					set = append(set, other, other)
				}
			}
			known[k], sets = len(sets), append(sets, set)
		}
		setOf[pc] = known[k]
	}
	return sets, setOf, asserted
}

// refine makes the fewest classes of which each set is a union, and returns those of each.
func (c *classes) refine(sets []characters, work *budget) (members [][]uint16, ok bool) {
	for _, set := range sets {
		if !work.spend(4 * len(set)) {
			return nil, false
		}
		for pair := range slices.Chunk(set, 2) {
			c.starts = append(c.starts, pair[0], min(pair[1]+1, unicode.MaxRune+1))
		}
	}
	slices.Sort(c.starts)
	c.starts = slices.Compact(c.starts)
	labels, last := make([]int, len(c.starts)), 0 // Ranges have one label while no set has told them apart.
	for _, set := range sets {
		relabelled := map[int]int{}
		for i := range c.rangesOf(set) {
			if relabelled[labels[i]] == 0 {
				last++
				relabelled[labels[i]] = last
			}
			if labels[i] = relabelled[labels[i]]; !work.spend(4) {
				return nil, false
			}
		}
	}
	numbers := map[int]uint16{}
	for _, label := range labels {
		if numbers[label] == 0 {
			numbers[label] = uint16(End + 1 + len(numbers))
		}
		if c.ofRange = append(c.ofRange, numbers[label]); len(numbers) >= MaxClasses {
			return nil, false
		}
	}
	for _, set := range sets {
		var own []uint16
		for i := range c.rangesOf(set) {
			own = append(own, c.ofRange[i])
		}
		slices.Sort(own)
		members = append(members, slices.Compact(own))
	}
	return members, true
}

// rangesOf yields the indices of those that a set has.
func (c *classes) rangesOf(set characters) func(func(int) bool) {
	return func(yield func(int) bool) {
		for pair := range slices.Chunk(set, 2) {
			for i, _ := slices.BinarySearch(c.starts, pair[0]); i < len(c.starts) && c.starts[i] <= pair[1]; i++ {
				if !yield(i) {
					return
				}
			}
		}
	}
}

// tables returns an Automaton's Bytes and Ranges.
func (c *classes) tables(bytewise bool) (bytes [256]uint16, ranges []uint32) {
	for b := range bytes {
		i, isStart := slices.BinarySearch(c.starts, rune(b))
		if !isStart {
			i--
		}
		if bytes[b] = c.ofRange[i]; b >= utf8.RuneSelf && !bytewise {
			bytes[b] = Wide
		}
	}
	for i, first := range c.starts {
		if first == utf8.RuneSelf || first > utf8.RuneSelf && first <= unicode.MaxRune && c.ofRange[i] != c.ofRange[i-1] {
			ranges = append(ranges, uint32(first)<<ClassBits|uint32(c.ofRange[i]))
		}
	}
	return bytes, ranges
}
