package pagegroup

import (
	"cmp"
	"context"
	"errors"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/read/account"
	"github.com/pqgpu/parquet-gpu/internal/read/fetch"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/read/tuning"
)

// ahead takes ranges from the plan, looks them up in their footers and requests their bytes, as far ahead of
// the groups as keeps the source busy.
type ahead struct {
	options *Options
	feed    *Feed
	fetches *fetch.Queue
	grant   *account.Grant

	ranges    []*fetched   // that are looked up, and not wholly in groups
	requested int          // how many of those have had a round
	planned   []plan.Range // after those
	err       error        // after those
	device    backend.Device

	chunksAtOnce int
	seen         load    // of all ranges that have been looked up
	rowsSeen     float64 // likewise
	rowsAsked    float64 // of those that have had a round
	weightAsked  float64 // of all rounds
	rowsDone     float64 // of those that are wholly in groups
	rowsToCome   float64 // after them all
	arrived      int64   // bytes
}

// fetched is a range that is looked up.
type fetched struct {
	*fetch.Range
	estimate load
	endsCall bool // it is the last that one call to the plan has given

	// These are set with its first round.
	device backend.Device
	sizes  tuning.Sizes
}

func (r *fetched) rows() float64 { return float64(r.To - r.From) }

// overhead returns about the memory that keeps track of the range's chunks.
func (r *fetched) overhead() int64 { return measure.PageOverhead * int64(len(r.Chunks)) }

var errEnd = errors.New("the plan has no more ranges")

// first returns the first range, which has had a round. After the last the error is errEnd.
func (a *ahead) first(ctx context.Context) (*fetched, error) {
	for len(a.ranges) == 0 {
		if len(a.planned) > 0 {
			a.lookUp()
		} else if a.err != nil {
			return nil, a.err
		} else if err := await(ctx, a.feed.ready()); err != nil {
			return nil, err
		} else {
			a.takePlanned()
		}
	}
	if a.requested == 0 {
		a.request(a.ranges[0])
	}
	return a.ranges[0], nil
}

// drop follows the first range's last group.
func (a *ahead) drop() {
	a.rowsDone += a.ranges[0].rows()
	a.grant.Freed(a.ranges[0].overhead())
	a.ranges[0], a.ranges, a.requested = nil, a.ranges[1:], a.requested-1
}

// goesOn reports whether more pages follow at once, on a device.
func (a *ahead) goesOn(device backend.Device) bool {
	if len(a.ranges) == 0 && len(a.planned) > 0 {
		a.lookUp()
	}
	if len(a.ranges) > 0 && a.requested == 0 {
		a.request(a.ranges[0])
	}
	return len(a.ranges) > 0 && a.ranges[0].device == device
}

func (a *ahead) takePlanned() {
	a.planned, a.rowsToCome, a.err = a.feed.take()
	if a.rowsToCome += plan.Rows(a.planned); len(a.planned) == 0 {
		a.err = cmp.Or(a.err, errEnd)
	}
}

// The least and the most column chunks that are looked up at once.
const fewChunks, manyChunks = 256, 8 << 10

// lookUp takes in more of the planned ranges, and twice as many each time: the first group starts soon, and
// a caller who stops early pays for few.
func (a *ahead) lookUp() {
	count := 0
	for chunks := 0; count < len(a.planned) && chunks < a.chunksAtOnce; count++ {
		chunks += len(a.planned[count].File.Leaves()) + 1
	}
	a.chunksAtOnce = min(2*a.chunksAtOnce, manyChunks, int(a.options.Memory()/16/measure.PageOverhead)+1)
	ranges, errs := make([]fetched, count), make([]error, count)
	const perCall = 16
	err := parallel.For((count+perCall-1)/perCall, func(call int) error {
		for i := call * perCall; i < min((call+1)*perCall, count); i++ {
			if ranges[i].Range, errs[i] = fetch.NewRange(&a.planned[i], a.options.Shared); errs[i] == nil {
				ranges[i].estimate = estimate(ranges[i].Range)
			}
		}
		return nil
	})
	ranges[count-1].endsCall, a.planned = count == len(a.planned), a.planned[count:]
	for i := range ranges {
		if err = cmp.Or(err, errs[i]); err != nil {
			a.planned, a.err = nil, err
			return
		}
		r := new(ranges[i])
		a.grant.Allocated(r.overhead())
		a.ranges, a.seen, a.rowsSeen, a.rowsToCome = append(a.ranges, r), a.seen.Plus(r.estimate), a.rowsSeen+r.rows(), a.rowsToCome-r.rows()
	}
}

// rowsLeft returns about those of the ranges that are not wholly in groups.
func (a *ahead) rowsLeft() float64 { return a.rowsSeen - a.rowsDone + a.rowsToCome }

// loadOf takes some rows to be like those that have been looked up.
func (a *ahead) loadOf(rows float64) load { return a.seen.Times(max(rows, 0) / max(a.rowsSeen, 1)) }

// request adds a range's next round to the fetches. A round is about what a group takes, so that few
// pages lie across two. Over a link it is also large enough for full calls.
func (a *ahead) request(r *fetched) {
	if r.device == nil {
		left := a.rowsSeen - a.rowsAsked + a.rowsToCome
		r.device = a.options.Device(Extent{a.rowsAsked, left, a.loadOf(a.rowsAsked).Stored, a.loadOf(left).Stored})
		r.sizes, a.device = tuning.SizesFor(r.device.IsGPU(), a.options.Records), r.device
		a.requested, a.rowsAsked = a.requested+1, a.rowsAsked+r.rows()
	}
	memory, link := a.options.Memory(), r.File.Source.Link
	b := boundsOf(r.sizes, min(max(a.weightAsked, float64(r.sizes.Ends)), float64(r.sizes.Largest)), memory)
	a.weightAsked += min(b.weight, weigh(r.estimate, &r.sizes))
	round, size := int64(min(r.estimate.Stored/b.fill(r.estimate), 1<<40)), r.sizes.Fetch
	if link.RequestCost() > 0 {
		call := tuning.WayOver(link).Call
		half := a.mostAhead(r) / 2
		round, size = max(round, min(call*int64(len(r.Chunks)), half)), max(size, min(call, half))
	}
	a.fetches.Add(r.Range, r.device, max(round, 1), min(size, memory/32))
}

// mostAhead returns how many bytes to have on their way. That grows with what has been used, so a caller who
// takes one batch of a local file costs little.
func (a *ahead) mostAhead(r *fetched) int64 {
	bytes, memory := min(max(r.sizes.FirstAhead, a.arrived/4), r.sizes.MostAhead), a.options.Memory()
	if link := r.File.Source.Link; link.RequestCost() > 0 {
		way := tuning.WayOver(link)
		// Far more than the calls in flight would only wait for their turn.
		far := max(int64(min(way.Lead.Seconds()*float64(r.sizes.Rate), float64(4*int64(way.Calls)*way.Call))), 2*way.Call)
		if a.options.OnDemand { // Its caller waits for all that is fetched.
			far = min(far, a.arrived)
		}
		return min(max(bytes, far), memory/2)
	}
	return min(bytes, memory/8)
}

// run starts fetches while there is room. It returns a channel that is closed once the plan has more for it, or nil.
func (a *ahead) run() <-chan struct{} {
	most := a.mostAhead(a.ranges[0])
	for a.fetches.StartAhead(most) {
		switch last := a.ranges[a.requested-1]; {
		case a.ranges[0].HasMore(): // It may have turned out to need more.
			a.request(a.ranges[0])
		case last.HasMore():
			a.request(last)
		case a.requested < len(a.ranges):
			a.request(a.ranges[a.requested])
		case len(a.planned) > 0:
			a.lookUp()
		case a.err == nil && isClosed(a.feed.ready()):
			a.takePlanned()
		default:
			a.fetches.Flush()
			if a.fetches.StartAhead(most); a.err == nil {
				return a.feed.ready()
			}
			return nil
		}
	}
	return nil
}

// await returns once a request of the first range has arrived, and meanwhile fetches ahead.
func (a *ahead) await(ctx context.Context, r *fetch.Request) error {
	if r.HasArrived() {
		return nil
	}
	for {
		planned := a.run()
		arrived, err := a.fetches.Start(r)
		if err != nil {
			return err
		}
		select {
		case <-planned:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-arrived:
			size, err := a.fetches.Arrived(r)
			if a.arrived += size; err == nil {
				a.run()
			}
			return err
		}
	}
}

func (a *ahead) close() {
	a.fetches.Close()
	for _, r := range a.ranges {
		r.Release()
		a.grant.Freed(r.overhead())
	}
	a.ranges, a.planned = nil, nil
}
