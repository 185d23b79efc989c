package automaton

import (
	"regexp/syntax"
	"slices"
)

// pair asks whether one state of the anchored automaton finds a match in every text in which another does.
type pair struct{ wide, narrow int32 }

// coverage answers that. Of the attempts at error.{0,99}timeout the youngest covers the others, which the
// table so need not remember: it would otherwise have a state for each set of them.
type coverage struct {
	*anchored
	pays    bool // there is a long gap; for a list of words it would only take time
	answers map[pair]bool
	targets []int32 // by class, while a state's edges are compared
	queue   []pair
	queued  map[pair]bool
}

func newCoverage(a *anchored) *coverage {
	return &coverage{
		anchored: a, pays: slices.ContainsFunc(a.gaps, func(g gap) bool { return g.most > 1 }),
		answers: map[pair]bool{}, targets: make([]int32, len(a.classes.samples)), queued: map[pair]bool{},
	}
}

// covers follows both states through all texts, shortest first. It may be false where the answer is yes.
func (c *coverage) covers(p pair) bool {
	if p.wide == p.narrow || !c.pays {
		return p.wide == p.narrow
	}
	c.queue = append(c.queue[:0], p)
	holds := true
	for i := 0; i < len(c.queue) && holds; i++ {
		holds = c.step(c.queue[i])
	}
	for _, seen := range c.queue {
		if delete(c.queued, seen); holds {
			c.answers[seen] = true
		}
	}
	const costly = 8 // Most pairs differ at once, and are not worth a note.
	if !holds && len(c.queue) >= costly {
		c.answers[p] = false
	}
	return holds
}

// step queues the pairs that one character leads to, and reports whether the wide state keeps up with the narrow one.
func (c *coverage) step(p pair) (holds bool) {
	if answer, ok := c.answers[p]; ok {
		return answer
	}
	wide, narrow := c.edges(p.wide), c.edges(p.narrow)
	if holds = len(wide) >= len(narrow) && c.work.spend(len(wide)/4+1); !holds {
		return false
	}
	for _, e := range wide {
		c.targets[e.class] = e.to
	}
	for i := 0; i < len(narrow) && holds; i++ {
		switch next := (pair{c.targets[narrow[i].class], narrow[i].to}); {
		case next.wide == found, next.wide == next.narrow:
		case next.wide == 0, next.narrow == found:
			holds = false
		case !c.queued[next]:
			c.queue, c.queued[next] = append(c.queue, next), true
			c.work.spend(4)
		}
	}
	for _, e := range wide {
		c.targets[e.class] = 0
	}
	return holds
}

// gap describes an instruction that starts x{0,most}, for one character x. Those with one last instruction have the same x and the same sequel.
type gap struct {
	x                  *syntax.Inst
	most, last, sequel uint32
}

// gapsOf returns one for each instruction, which is zero for most. A repeat is compiled from its last choice to its first.
func gapsOf(program *syntax.Prog) []gap {
	gaps := make([]gap, len(program.Inst))
	for pc := range uint32(len(gaps)) {
		if alt := &program.Inst[pc]; alt.Op == syntax.InstAlt {
			for _, ways := range [][2]uint32{{alt.Out, alt.Arg}, {alt.Arg, alt.Out}} { // greedy, and not
				x, sequel := &program.Inst[ways[0]], ways[1]
				if x.Op < syntax.InstRune {
					continue
				}
				if next := gaps[x.Out]; x.Out == sequel {
					gaps[pc] = gap{last: pc, most: 1, x: x, sequel: sequel}
				} else if next.most > 0 && next.sequel == sequel && x.Op == next.x.Op && x.Arg == next.x.Arg && slices.Equal(x.Rune, next.x.Rune) {
					next.most++
					gaps[pc] = next
				}
			}
		}
	}
	return gaps
}

// withoutCovered leaves of some instructions that are in one gap only the one that has most of it left.
func (a *anchored) withoutCovered(instructions []uint32) []uint32 {
	for _, pc := range instructions {
		g := a.gaps[pc]
		a.widest[g.last] = max(a.widest[g.last], g.most)
	}
	instructions = slices.DeleteFunc(instructions, func(pc uint32) bool { return a.gaps[pc].most < a.widest[a.gaps[pc].last] })
	for _, pc := range instructions {
		a.widest[a.gaps[pc].last] = 0
	}
	return instructions
}
