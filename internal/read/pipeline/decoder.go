package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/read/fetch"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/stages/nesting"
	"github.com/pqgpu/parquet-gpu/pages"
)

// decoder decodes the rest of a unit on one device, in rounds. A unit that fits in
// its memory takes one round.
type decoder struct {
	*Reader
	unit   *unit
	device backend.Device
	q      backend.Queue  // during run
	placed *backend.Block // the leaves' rules, or nil until the decoder is open
}

// run decodes until the unit ends or fails, or until pause says so. After a pause
// the decoder keeps its pages, and can run again.
func (d *decoder) run(ctx context.Context, pause func() bool) error {
	err := d.runOnDevice(ctx, pause)
	if d.config.FallBack && errors.Is(err, cuda.ErrOutOfMemory) {
		d.count(Stats{OutOfMemory: true})
		d.device = backend.CPU()
		return d.runOnDevice(ctx, pause)
	}
	return err
}

func (d *decoder) runOnDevice(ctx context.Context, pause func() bool) (err error) {
	paused := false
	defer func() {
		if !paused {
			d.release()
		}
	}()
	if d.q, err = d.device.Queue(); err != nil {
		return err
	}
	defer d.q.Close()
	if d.placed == nil {
		if err := d.open(); err != nil {
			return err
		}
	}
	d.apportion()
	for err == nil && len(d.unit.groups) > 0 {
		if paused = pause(); paused {
			break
		}
		err = d.step(ctx)
	}
	if isDamage(err) && len(d.unit.groups) > 0 { // It is reported when its row group is next.
		err = d.unit.groups[0].input.Source.Blame(err)
	}
	return err
}

func (d *decoder) release() {
	d.placed.Release()
	d.placed = nil
	for _, g := range d.unit.groups {
		g.release()
	}
}

// open puts the leaves' rules on the device, and a cursor at the start of each chunk.
func (d *decoder) open() (err error) {
	table := ruleTable{first: map[*schema.Tree][]int64{}}
	for _, g := range d.unit.groups {
		table.add(g.input.Tree)
	}
	var plan backend.Plan
	var rules kernel.Ptr[nesting.Rule]
	backend.Reserve(&plan, &rules, int64(len(table.rules)))
	if d.placed, err = plan.Commit(d.q); err != nil {
		return err
	}
	backend.Write(d.q, rules, table.rules)
	for _, g := range d.unit.groups {
		first := table.first[g.input.Tree]
		for i, leaf := range g.input.Tree.Leaves {
			c := &cursor{chunk: measure.Chunk{Chunk: g.chunk(i), Leaf: leaf, Rules: rules.Add(first[i])}, group: g, end: g.rows}
			if g.cursors = append(g.cursors, c); g.parts != nil && g.parts[i] != nil {
				c.skipTo(g.parts[i], g.chunks[i], d.config.Checksums)
			} else {
				c.scanner = pages.NewScanner(g.chunks[i], d.config.Checksums)
			}
		}
	}
	return nil
}

// apportion gives each column the same fraction of its chunk at a time, so that all
// cover about the same rows. Half is left for the fetched bytes that wait their turn.
func (d *decoder) apportion() {
	fraction := 1.0
	if d.unit.estimate > d.unit.budget {
		fraction = float64(d.unit.budget) / float64(d.unit.estimate) / 2
	}
	for _, g := range d.unit.groups {
		wanted := min(fraction, 1.1*float64(g.to)/float64(g.rows))
		for _, c := range g.cursors {
			if c.step = int64(wanted * float64(c.chunk.Size)); c.part != nil {
				c.step = int64(fraction * float64(c.chunk.Size))
			}
			c.share = int64(fraction * float64(measure.Estimate(&c.chunk.Chunk, c.chunk.Leaf)))
		}
	}
}

// step emits rows that are ready, or else starts a round, which measures more pages.
func (d *decoder) step(ctx context.Context) error {
	first := d.unit.groups[0]
	if first.ready() > first.next {
		return d.emit(ctx)
	}
	if err := cmp.Or(first.damage(d.config.Limits), context.Cause(ctx)); err != nil {
		return err
	}
	var cursors []*cursor
	for _, g := range d.unit.groups {
		cursors = append(cursors, g.cursors...)
	}
	if err := d.fetch(ctx, cursors); err != nil {
		return err
	}
	return d.measure(ctx, cursors)
}

// fetch reads more of each chunk that has room for it. Whole chunks share an
// allocation. Parts of chunks do not, or one slow column would hold on to all.
func (d *decoder) fetch(ctx context.Context, cursors []*cursor) error {
	cpu, err := backend.CPU().Queue()
	if err != nil {
		return err
	}
	defer cpu.Close()
	var stats Stats
	for _, c := range cursors {
		c.planSpan(d.config.Limits.Limits)
		if stats.BytesRead += c.span.Size; c.head != nil {
			stats.BytesRead += c.head.span.Size
		}
	}
	if err := d.makeRoom(ctx, cursors, stats.BytesRead); err != nil {
		return err
	}
	reads := d.readers.Fetch(ctx)
	whole := map[backend.Queue][]*fetch.Span{}
	for _, c := range cursors {
		q := d.q
		if c.chunk.OnHost(q.Device()) {
			q = cpu
		}
		if c.head != nil {
			whole[q] = append(whole[q], &c.head.span)
		}
		switch c.span.Size {
		case 0:
		case c.chunk.Size:
			whole[q] = append(whole[q], &c.span)
		default:
			reads.Start(q, []*fetch.Span{&c.span})
		}
	}
	for q, spans := range whole {
		slices.SortStableFunc(spans, func(a, b *fetch.Span) int {
			return cmp.Or(a.Source.Order-b.Source.Order, cmp.Compare(a.Offset, b.Offset))
		})
		reads.Start(q, spans)
	}
	d.unit.passLink()
	if err := reads.Wait(); err != nil {
		return err
	}
	for _, c := range cursors {
		if c.head != nil {
			c.takeHead(d.config.Limits.Limits)
		}
	}
	stats.BytesRead += reads.Gaps()
	d.count(stats)
	return nil
}

// measure measures what fits in memory. Pages share one allocation only if they
// are the unit's last, for the same reason as in fetch.
func (d *decoder) measure(ctx context.Context, cursors []*cursor) error {
	total, last := int64(0), true
	for _, c := range cursors {
		total += cost(c.fetched) + cost(c.measured)
		last = last && c.allFetched()
	}
	fits := total <= d.unit.budget
	var lots [][]*measure.Page
	var stats Stats
	for _, c := range cursors {
		c.take(fits && last)
		for _, p := range c.taken {
			stats.Pages++
			stats.BytesDecompressed += int64(p.DecodedSize)
		}
		if len(c.taken) > 0 && c.taken[0] == c.chunk.Dictionary {
			lots = append(lots, c.taken[:1], c.taken[1:])
		} else if len(c.taken) > 0 {
			lots = append(lots, c.taken)
		}
	}
	if fits && last {
		lots = [][]*measure.Page{slices.Concat(lots...)}
	}
	if err := d.makeRoom(ctx, cursors, 0); err != nil {
		return err
	}
	work, err := measure.Group(d.q, lots, d.unit.following)
	if err == nil && stats.Pages == 0 {
		err = d.q.Wait() // for the uploads of pages that were all skipped
	}
	if err != nil {
		return err
	}
	if d.q.Device().CUDA() != nil {
		stats.GPUPages, stats.Host = stats.Pages, work
	}
	d.count(stats)
	for _, c := range cursors {
		c.endMeasure()
		c.drop()
	}
	return nil
}
