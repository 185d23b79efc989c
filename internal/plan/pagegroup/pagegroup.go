// Package pagegroup decides which rows are decoded together. A page group is the pages that
// one set of launches decodes: those of several small row groups, or of some rows of a large one.
package pagegroup

// Packer fills one page group. Its costs and its Size may be in any one unit.
type Packer struct {
	Size int64

	used         int64
	started, cut bool
}

// Add offers the next rows of a row group, which together have a cost that is not negative.
// It returns how many of them join the group, and none once the group is full.
//
// The first rows always do. If they cost over one and a half times the Size, they are cut
// into equal ranges of at least leastRows, and the first range is a group by itself.
func (p *Packer) Add(rows, cost, leastRows int64) int64 {
	if p.started && (p.cut || p.used > p.Size || cost > p.Size-p.used) {
		return 0
	}
	p.started, p.used = true, p.used+cost
	size := max(p.Size, 1)
	ranges := cost / size
	if cost%size > size/2 {
		ranges++
	}
	if ranges = min(ranges, rows/max(leastRows, 1)); ranges < 2 {
		return rows
	}
	p.cut = true
	return (rows-1)/ranges + 1
}
