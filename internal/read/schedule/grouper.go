package schedule

import (
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/pagegroup"
)

// grouper cuts a plan into page groups. Where it cuts depends on the footers and the devices, and not on timing.
type grouper struct {
	options *Options
	budget  int64
	ranges  []plan.Range
	// sizeOfRead is what the device is chosen for, given the stored bytes before a group and from it on.
	sizeOfRead func(before, rest int64) int64

	described int         // how many ranges have been looked up in their footers
	waiting   []*rowRange // those of them that have rows for a next group
	err       error       // follows them
	next      int64       // the first such row, if the first range has been cut
	shared    *sharedState

	rowsLeft      float64 // in the ranges that are not described
	seen, rest    load    // sums over the described ranges, and over what is left of them
	rowsSeen      float64
	weightBefore  int64 // of all groups so far
	chunksAtATime int
}

func newGrouper(ranges []plan.Range, options *Options, sizeOfRead func(before, rest int64) int64) *grouper {
	g := &grouper{options: options, budget: pageBudget(options.Memory), ranges: ranges, sizeOfRead: sizeOfRead, chunksAtATime: fewChunks}
	for i := range ranges {
		g.rowsLeft += float64(ranges[i].To - ranges[i].From)
	}
	return g
}

// The least and the most column chunks that describe looks up at once.
const fewChunks, manyChunks = 256, 16 << 10

// describe looks up more ranges, and twice as many each time: the first group starts soon, and
// a caller who stops early pays for few.
func (g *grouper) describe() {
	first := g.described
	for chunks := 0; g.described < len(g.ranges) && chunks < g.chunksAtATime; g.described++ {
		chunks += len(g.ranges[g.described].File.Tree.Leaves) + 1
	}
	g.chunksAtATime = min(2*g.chunksAtATime, manyChunks)
	ranges, errs := make([]*rowRange, g.described-first), make([]error, g.described-first)
	const perCall = 16
	g.err = parallel.For((len(ranges)+perCall-1)/perCall, func(call int) error {
		for i := call * perCall; i < min((call+1)*perCall, len(ranges)); i++ {
			r := &rowRange{Range: &g.ranges[first+i], index: first + i}
			r.requested, r.claimed, r.finished = r.From, r.From, r.From
			r.chunks, errs[i] = r.Chunks()
			r.weigh(g.budget)
			ranges[i] = r
		}
		return nil
	})
	for i := 0; i < len(ranges) && g.err == nil; i++ {
		if g.err = errs[i]; g.err == nil {
			rows := float64(ranges[i].To - ranges[i].From)
			g.waiting, g.rowsLeft, g.rowsSeen = append(g.waiting, ranges[i]), g.rowsLeft-rows, g.rowsSeen+rows
			g.seen.add(ranges[i].load, 1)
			g.rest.add(ranges[i].load, 1)
		}
	}
}

// left returns the load of all rows that are in no group yet. It takes the ranges that are
// not described to be like those that are.
func (g *grouper) left() load {
	left := g.rest
	left.add(g.seen, g.rowsLeft/g.rowsSeen)
	return left
}

// hasMore reports whether there are rows for another group. After the last, err says why not.
func (g *grouper) hasMore() bool {
	if len(g.waiting) == 0 && g.err == nil && g.described < len(g.ranges) {
		g.describe()
	}
	return len(g.waiting) > 0
}

// group returns the next page group, and the sizes for its device. Groups grow from the start
// of a read, and shrink toward its end, so that little is left to decode after the last upload.
func (g *grouper) group() (*pageGroup, sizes) {
	left := g.left()
	group := &pageGroup{sharedState: g.shared}
	if g.shared == nil {
		group.sharedState = &sharedState{device: g.options.Devices.deviceFor(g.sizeOfRead(g.seen.stored-g.rest.stored, left.stored))}
	}
	s := sizesFor(group.device, g.options.Remote)
	size := min(max(g.weightBefore, s.ends), s.largest, max(s.weight(left)/2, s.ends))
	packer := pagegroup.Packer{Size: size}
	// A group's pages should take half of their budget, since the footer only gives a guess.
	perMemory := float64(size) / float64(max(g.budget/2, 1))
	for more := true; more && g.hasMore(); {
		r := g.waiting[0]
		from, all := max(r.From, g.next), float64(r.To-r.From)
		cost := max(float64(s.weight(r.load)), perMemory*float64(r.memory)) * float64(r.To-from) / all
		rows := packer.Add(r.To-from, int64(min(cost, 1<<60)), r.leastRows)
		if rows == 0 {
			break
		}
		group.slices = append(group.slices, slice{rowRange: r, from: from, to: from + rows})
		g.rest.add(r.load, -float64(rows)/all)
		g.weightBefore = min(g.weightBefore+int64(float64(s.weight(r.load))*float64(rows)/all), s.largest)
		more = from == r.From && from+rows == r.To
		if g.next, g.shared = from+rows, group.sharedState; g.next == r.To {
			g.next, g.shared, g.waiting[0], g.waiting = 0, nil, nil, g.waiting[1:]
		}
	}
	group.following = g.left().stored
	return group, s
}

// release frees a range that is cut and has rows left. No page group may be at work on it.
func (g *grouper) release() {
	if g.shared != nil {
		g.waiting[0].release()
	}
}
