package nesting

import (
	"bytes"
	"math"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Tally counts what comes before a row in a page, which is how a batch starts or
// ends inside one. Over a whole page, it also checks how the levels nest.
var Tally = kernel.Stage[TallyJob]{Kernel: "nesting_tally", Threads: threads, Host: tally}

// WholePage is a number of rows that no page reaches.
const WholePage = math.MaxUint32

// TallyJob counts up to one row of one page.
type TallyJob struct {
	Page    kernel.Ptr[kernel.Page]
	Levels  Levels // Def is ignored if the page has as many values as levels
	Rules   kernel.Ptr[Rule]
	Offsets kernel.Ptr[uint32] // of the page's strings, or nil
	Out     kernel.Ptr[Position]
	Slots   kernel.Ptr[uint64] // out: the slots at each depth
	Depths  uint32
	Count   uint32 // of levels; not 0
	Rows    uint32 // how many of the rows that start in the page to count
}

// Position is what a page holds before some level.
type Position struct {
	Levels, Values    uint32
	Bytes             uint64 // of strings
	FirstRep, LastDef uint32 // of the whole page, to check its joins with its neighbours
}

func tally(job *TallyJob) {
	page := job.Page.Get()
	if page.Code != pages.OK {
		return
	}
	stored := job.Levels
	if page.Values == job.Count {
		stored.Def = 0
	}
	l, stride := stored.first(job.Count), int(job.Levels.MaxDef)+1
	rules := job.Rules.Slice(int(job.Depths) * stride)
	if job.Rows == WholePage && !l.nest(rules, stride) {
		page.Code = pages.BadNesting
		return
	}

	firstRep, _ := l.at(0)
	_, lastDef := l.at(int(job.Count) - 1)
	end := l.rowStart(job.Rows, job.Count)
	at := Position{Levels: end, Values: end, FirstRep: uint32(firstRep), LastDef: uint32(lastDef)}
	if l.defs != nil {
		at.Values = uint32(bytes.Count(l.defs[:end], []byte{l.maxDef}))
	}
	if at.Values == page.Values {
		at.Bytes = page.Bytes
	} else if offsets := job.Offsets.Slice(int(at.Values) + 1); offsets != nil && page.Bytes <= math.MaxUint32 {
		at.Bytes = uint64(offsets[at.Values] - offsets[0])
	} else if offsets != nil {
		for i := range at.Values { // Offsets wrap, and lengths do not.
			at.Bytes += uint64(offsets[i+1] - offsets[i])
		}
	}
	*job.Out.Get() = at

	slots := job.Slots.Slice(int(job.Depths))
	for depth := range slots {
		slots[depth] = l.countSlots(rules[depth*stride:][:stride], int(end))
	}
}

// nest reports whether each level that continues a list reaches that list's
// elements, as the level before it must.
func (l *levels) nest(rules []Rule, stride int) bool {
	if l.defs == nil {
		return true
	}
	before := l.maxDef
	done := l.nestBlocks(rules, stride)
	if done > 0 {
		before = l.defs[done-1]
	}
	for i := done; i < len(l.reps); i++ {
		rep, def := l.reps[i], l.defs[i]
		if rules[int(rep)*stride+int(min(def, before))].Depth != uint32(rep) {
			return false
		}
		before = def
	}
	return true
}

// rowStart returns the level at which a row starts, or count if none does.
func (l *levels) rowStart(row, count uint32) uint32 {
	if l.reps == nil || row >= count {
		return min(row, count)
	}
	const block = 512 // levels, whose rows are counted at once
	from := 0
	for ; from+block <= len(l.reps); from += block {
		rows := uint32(bytes.Count(l.reps[from:from+block], []byte{0}))
		if rows > row {
			break
		}
		row -= rows
	}
	for i, rep := range l.reps[from:] {
		if rep == 0 {
			if row == 0 {
				return uint32(from + i)
			}
			row--
		}
	}
	return count
}

func (l *levels) countSlots(rules []Rule, end int) uint64 {
	total, done := l.countBlocks(rules, end)
	for i := done; i < end; i++ {
		rep, def := l.at(i)
		total += rules[def].slots(rep)
	}
	return total
}
