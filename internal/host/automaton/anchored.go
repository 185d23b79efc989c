package automaton

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
)

// anchored is the deterministic automaton of the matches that start at one place in a text. It is
// made by the subset construction, as far as it is asked for. For a list of words it is their trie.
type anchored struct {
	program *syntax.Prog
	classes *classes
	work    *budget

	states []subset // from 1
	known  map[string]int32
	alone  []int32 // for each instruction, the first state that has no other, or 0. Most of a trie's need no key.

	gaps    []gap      // by instruction
	widest  []uint32   // by a gap's last instruction, while a state is made
	visited []int      // for each instruction, the last call of follow that reached it
	calls   int        // of follow
	next    [][]uint32 // by class, while a state's edges are made
}

// subset is a state: the instructions that a text has come to, and the sample of its last character.
type subset struct {
	instructions []uint32
	last         rune
	edges        []edge
	expanded     bool
}

// edge is where a class leads. Those that lead nowhere have none.
type edge struct {
	class uint16
	to    int32
}

// found is where an edge leads if a match ends before its character.
const found = -1

func newAnchored(program *syntax.Prog, c *classes, work *budget) *anchored {
	return &anchored{
		program: program, classes: c, work: work, known: map[string]int32{},
		states: make([]subset, 1, len(program.Inst)), alone: make([]int32, len(program.Inst)),
		gaps: gapsOf(program), widest: make([]uint32, len(program.Inst)),
		visited: make([]int, len(program.Inst)), next: make([][]uint32, len(c.samples)),
	}
}

// root returns the state of a match that starts after some character.
func (a *anchored) root(last rune) int32 { return a.state([]uint32{uint32(a.program.Start)}, last) }

// state does not keep the instructions.
func (a *anchored) state(instructions []uint32, last rune) int32 {
	slices.Sort(instructions)
	instructions = a.withoutCovered(slices.Compact(instructions))
	a.work.spend(8 + 4*len(instructions))
	add := func() int32 {
		a.states = append(a.states, subset{instructions: slices.Clone(instructions), last: last})
		return int32(len(a.states) - 1)
	}
	if first := &a.alone[instructions[0]]; len(instructions) == 1 {
		if *first == 0 {
			*first = add()
		}
		if a.states[*first].last == last {
			return *first
		}
	}
	key := append(make([]byte, 0, 64), byte(last))
	for _, pc := range instructions {
		key = binary.LittleEndian.AppendUint32(key, pc)
	}
	if a.known[string(key)] == 0 {
		a.known[string(key)] = add()
	}
	return a.known[string(key)]
}

// edges returns those of a state. They mean nothing once the work is spent.
func (a *anchored) edges(state int32) []edge {
	if s := a.states[state]; !s.expanded {
		var edges []edge
		for _, coming := range []rune{-1, ' ', 'a', '\n'} {
			if slices.Contains(a.classes.samples, coming) {
				edges = a.appendEdges(edges, s, coming)
			}
		}
		a.states[state] = subset{last: s.last, edges: edges, expanded: true}
	}
	return a.states[state].edges
}

// appendEdges appends those of the classes that have one sample.
func (a *anchored) appendEdges(edges []edge, from subset, coming rune) []edge {
	takers, matches := a.follow(from.instructions, syntax.EmptyOpContext(from.last, coming))
	if matches {
		for class, sample := range a.classes.samples {
			if sample == coming {
				edges = append(edges, edge{uint16(class), found})
			}
		}
		return edges
	}
	first := len(edges)
	for i := 0; i < len(takers) && a.work.spend(len(a.classes.takenBy(takers[i]))); i++ {
		for _, class := range a.classes.takenBy(takers[i]) {
			if a.classes.samples[class] != coming {
				continue
			}
			if len(a.next[class]) == 0 {
				edges = append(edges, edge{class: class})
			}
			a.next[class] = append(a.next[class], a.program.Inst[takers[i]].Out)
		}
	}
	for i := first; i < len(edges); i++ {
		class := edges[i].class
		edges[i].to, a.next[class] = a.state(a.next[class], coming), a.next[class][:0]
	}
	return edges
}

// follow goes as far from some instructions as it can without a character, where some assertions hold.
// It returns those that take one, and whether it reaches the program's end.
func (a *anchored) follow(instructions []uint32, holding syntax.EmptyOp) (takers []uint32, matches bool) {
	a.calls++
	for stack := append(make([]uint32, 0, 16), instructions...); len(stack) > 0 && a.work.spend(1); {
		pc := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; a.visited[pc] == a.calls {
			continue
		}
		a.visited[pc] = a.calls
		switch inst := &a.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return nil, true
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			stack = append(stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holding == 0 {
				stack = append(stack, inst.Out)
			}
		default:
			takers = append(takers, pc)
		}
	}
	return takers, false
}
