package schedule

import (
	"runtime"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/host/tune"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/pagegroup"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
)

// load is what the footer says that it takes to read a range.
type load struct {
	whole                 int64 // the memory to measure all of its chunks at once
	memory, stored, count int64 // that memory, the stored bytes and the pages, up to its last row
	leastRows             int64 // of a page group, so that most of its pages are its own
}

// weigh sets the range's load.
func (r *rowRange) weigh(budget int64) {
	const most = 1 << 50 // keeps sums from wrapping
	var memory, stored, count, onePage, perRow float64
	for i := range r.chunks {
		c := &r.chunks[i]
		estimate, rows := measure.Estimate(&c.Chunk.Chunk, r.File.Tree.Leaves[i]), float64(c.EndRow-c.FirstRow)
		r.whole = min(r.whole+estimate, most)
		part := float64(r.To-c.FirstRow) / rows
		memory, stored, count = memory+part*float64(estimate), stored+part*float64(c.Size), count+part*float64(c.DataPages)+1
		onePage, perRow = onePage+float64(estimate)/float64(c.DataPages), perRow+float64(estimate)/rows
	}
	r.memory, r.stored, r.count = int64(min(memory, most)), int64(min(stored, most)), int64(min(count+1, 1<<30))
	r.leastRows = r.To - r.From
	if perRow > 0 {
		r.leastRows = int64(min(max(float64(tune.Int("pagesper", 2))*onePage, float64(min(4<<20, budget/2)))/perRow, most))
	}
}

// sizes says how large a device's page groups are, by a weight that is at least their memory.
type sizes struct {
	first, largest, last int64
	perStoredByte        int64 // the least weight
	perPage              int64
	ahead                int // how many groups may have started and not be consumed
}

func sizesFor(device backend.Device, remote bool) sizes {
	s := sizes{first: tune.Int("cfirst", 8) << 20, largest: tune.Int("clargest", 32) << 20, last: tune.Int("cfirst", 8) << 20,
		perPage: 4 << 10, ahead: runtime.GOMAXPROCS(0) + int(tune.Int("cahead", 1))}
	if device.IsGPU() {
		s = sizes{first: tune.Int("first", 64) << 20, largest: tune.Int("largest", 256) << 20, last: tune.Int("last", 64) << 20,
			perStoredByte: tune.Int("perbyte", 6), perPage: tune.Int("perpage", 64) << 10, ahead: int(tune.Int("ahead", 24))}
	}
	if remote {
		s.first, s.largest, s.last, s.ahead = 256<<20, 256<<20, 256<<20, max(s.ahead, 16)
	}
	return s
}

func (s sizes) weight(l load) int64 {
	return max(l.memory+l.count*s.perPage, l.stored*s.perStoredByte)
}

// grouper cuts a plan into page groups. Where it cuts depends on the footers and the devices, and not on timing.
type grouper struct {
	options *Options
	budget int64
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
	g := &grouper{options: options, budget: options.Memory / 8, ranges: ranges, sizeOfRead: sizeOfRead, chunksAtATime: 256}
	for i := range ranges {
		g.rowsLeft += float64(ranges[i].To - ranges[i].From)
	}
	return g
}

// describe looks up more ranges, and twice as many each time: the first group starts soon, and
// a caller who stops early pays for few.
func (g *grouper) describe() {
	first := g.described
	for chunks := 0; g.described < len(g.ranges) && chunks < g.chunksAtATime; g.described++ {
		chunks += len(g.ranges[g.described].File.Tree.Leaves) + 1
	}
	g.chunksAtATime = min(2*g.chunksAtATime, 16<<10)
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

func (l *load) add(other load, times float64) {
	sum := func(a, b int64, most float64) int64 { return int64(min(max(float64(a)+times*float64(b), 0), most)) }
	l.memory, l.stored, l.count = sum(l.memory, other.memory, 1<<50), sum(l.stored, other.stored, 1<<50), sum(l.count, other.count, 1<<30)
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
	size := min(max(g.weightBefore, s.first), s.largest, max(s.weight(left)/tune.Int("shrink", 2), s.last))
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
