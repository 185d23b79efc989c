package pipeline

import (
	"cmp"
	"sync"

	"github.com/pqgpu/parquet-gpu/pages"
)

// unit is what one queue decodes: several small row groups, or one large one.
type unit struct {
	groups    []*rowGroup // those not yet finished
	stored    int64       // bytes in the files
	estimate  int64       // the memory to measure all of it at once
	following int64       // the stored bytes of the units after it
	budget    int64       // the memory that it is given

	// linkFree is closed when the unit's first reads are queued. Units take the
	// link in turn, so that the first is decoded while the second is uploaded.
	linkFree chan struct{}
	passLink func()

	// The outbox's lock guards these.
	parcels []parcel
	done    bool
	err     error
}

// plan groups the ranges into units, which may span files. An error comes after the
// units returned.
func plan(config *Config) (units []*unit, err error) {
	var groups []*rowGroup
	var sums []pages.Chunk // one stands for each range, since several may have one row group's index
	for i := range config.Ranges {
		var g *rowGroup
		if g, err = describe(config, &config.Ranges[i]); err != nil {
			break
		}
		const most = 1 << 32 // far above a unit, and keeps sums from wrapping
		sum := pages.Chunk{RowGroup: i}
		for leaf := range g.chunks {
			chunk := g.chunk(leaf)
			sum.Size += min(max(chunk.Size, chunk.DecodedSize), most) + chunkCost
			sum.Values += min(chunk.Values, most)
		}
		groups, sums = append(groups, g), append(sums, sum)
	}
	for _, together := range pages.Groups(sums, config.unitSize()/4) {
		units, groups = append(units, newUnit(groups[:len(together)], config)), groups[len(together):]
	}
	return units, err
}

// chunkCost stands for a chunk's bookkeeping.
const chunkCost = 256

// describe returns a range's row group, with its chunks.
func describe(config *Config, r *Range) (*rowGroup, error) {
	in := cmp.Or(r.Input, config.own)
	g := &rowGroup{input: in, index: r.RowGroup, rows: in.Footer.Rows(r.RowGroup), next: r.From, to: r.To, parts: r.Parts}
	g.chunks = make([]pages.Chunk, len(in.Tree.Leaves))
	for i, leaf := range in.Tree.Leaves {
		var err error
		if g.chunks[i], err = in.Footer.Chunk(r.RowGroup, leaf); err != nil {
			return nil, in.Source.Blame(err)
		}
	}
	return g, nil
}

func newUnit(groups []*rowGroup, config *Config) *unit {
	u := &unit{groups: groups, linkFree: make(chan struct{})}
	u.passLink = sync.OnceFunc(func() { close(u.linkFree) })
	for _, g := range groups {
		stored, estimate := g.weigh()
		u.stored, u.estimate = u.stored+stored, u.estimate+estimate
	}
	u.allot(config)
	return u
}

// allot sets the budget. A footer may understate, so even a small unit gets room to work in.
func (u *unit) allot(config *Config) {
	u.budget = min(max(u.estimate, config.unitSize()), config.workSize()/2)
}

// advance notes that the next rows are in a batch.
func (u *unit) advance(rows int64) {
	g := u.groups[0]
	if g.next += rows; g.next == g.to {
		g.release()
		u.groups = u.groups[1:]
	}
	for _, c := range g.cursors {
		c.drop()
	}
}
