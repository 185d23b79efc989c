package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"runtime"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
)

// The Config.Memory of a Stepper's first step. It grows with the columns, since each
// has to decode a page anyway, and reading small chunks in parts only adds calls.
const (
	firstMemory          = 16 << 20
	firstMemoryPerColumn = 256 << 10
)

// Stepper is a read of host records that works only inside Next. Between calls it
// has no goroutine and touches neither the file nor the allocator, so its owner may
// unmap the one, use the other, or just forget the read.
//
// A step decodes pages within about a quarter of its memory, which starts small
// and doubles up to Config.Memory. So the work done ahead of the consumer is in
// proportion to what it has consumed, however large a row group is.
type Stepper struct {
	reader  *Reader
	memory  int64   // the most for a step
	ranges  []Range // not yet in a unit
	bytes   int64   // stored in the units so far
	active  *window
	cleanup runtime.Cleanup
}

// window is the units that have started and are not consumed, in order. It is apart
// from the Stepper so that a cleanup can hold it.
type window struct{ decoders []*decoder }

// NewStepper returns a read that has done nothing yet.
func NewStepper(config Config) *Stepper {
	first := max(firstMemory, firstMemoryPerColumn*int64(len(config.Tree.Leaves)))
	s := &Stepper{reader: newReader(config), memory: config.Memory, ranges: config.Ranges, active: &window{}}
	s.reader.config.Memory = first / 2              // Each step starts by doubling it.
	s.reader.outbox = newOutbox(nil, math.MaxInt64) // A unit pauses instead of waiting for room.
	s.reader.awaitTurn = s.active.checkTurn
	s.cleanup = runtime.AddCleanup(s, (*window).releasePages, s.active)
	return s
}

// Next returns one or more records, which the caller must release, or io.EOF. After
// an error the caller must only close the read.
func (s *Stepper) Next() ([]arrow.RecordBatch, error) {
	defer runtime.KeepAlive(s)
	for {
		if records, err := s.active.collect(); len(records) > 0 {
			return records, nil // The next call finds any error again.
		} else if err != nil {
			return nil, err
		}
		s.widen()
		if len(s.active.decoders) == 0 {
			return nil, cmp.Or(s.reader.planErr, io.EOF)
		}
		s.active.step()
	}
}

// Close frees what the read holds. The garbage collector does the same for a read
// that is dropped, except that it never calls the allocator.
func (s *Stepper) Close() {
	s.cleanup.Stop()
	s.active.releasePages()
	for _, d := range s.active.decoders {
		for _, record := range d.unit.takeRecords() {
			record.Release()
		}
	}
	s.active.decoders, s.ranges = nil, nil
}

// widen gives the next step more memory, and units to fill it.
func (s *Stepper) widen() {
	config := &s.reader.config
	config.Memory = min(2*config.Memory, s.memory)
	room := config.workSize() / 2
	for _, d := range s.active.decoders {
		d.unit.allot(config)
		room -= d.unit.budget
	}
	for room > 0 {
		groups := s.nextGroups()
		if len(groups) == 0 {
			return
		}
		d := &decoder{Reader: s.reader, unit: newUnit(groups, config), device: config.Device(s.bytes)}
		s.active.decoders, room = append(s.active.decoders, d), room-d.unit.budget
	}
}

// nextGroups returns the row groups of the next unit. They are described only now,
// so that a seek costs the same however many follow.
func (s *Stepper) nextGroups() (groups []*rowGroup) {
	config := &s.reader.config
	for estimate := int64(0); estimate < config.unitSize() && len(s.ranges) > 0; s.ranges = s.ranges[1:] {
		g, err := describe(config, &s.ranges[0])
		if err != nil {
			s.reader.planErr, s.ranges = err, nil
			break
		}
		stored, more := g.weigh()
		groups, estimate, s.bytes = append(groups, g), estimate+more, s.bytes+stored
	}
	return groups
}

// step runs the units side by side, each until it has something to hand over.
func (w *window) step() {
	var running sync.WaitGroup
	for i, d := range w.decoders {
		u := d.unit
		hasRecords := func() bool { return len(u.parcels) > 0 }
		if u.done || hasRecords() || i > 0 && u.err != nil {
			continue
		}
		running.Go(func() {
			u.err = parallel.Guard(func() error { return d.run(context.Background(), hasRecords) })
			u.done = len(u.groups) == 0 || u.err != nil && !errors.Is(u.err, errNotFirst)
			u.passLink()
		})
		<-u.linkFree
	}
	running.Wait()
}

// errNotFirst stops a unit, which starts again from its next row once it is first.
var errNotFirst = errors.New("the unit must wait for those before it")

// checkTurn does not wait for a unit's turn, since a step waits for every unit.
func (w *window) checkTurn(_ context.Context, u *unit) error {
	if w.decoders[0].unit != u {
		return errNotFirst
	}
	return nil
}

// collect takes the records that are next in order, and returns any error after them.
func (w *window) collect() (records []arrow.RecordBatch, err error) {
	for ; len(w.decoders) > 0; w.decoders = w.decoders[1:] {
		u := w.decoders[0].unit
		if records = append(records, u.takeRecords()...); !u.done {
			break
		}
		if u.err != nil {
			return records, u.err
		}
	}
	return records, nil
}

func (w *window) releasePages() {
	for _, d := range w.decoders {
		d.release()
	}
}

func (u *unit) takeRecords() (records []arrow.RecordBatch) {
	for _, p := range u.parcels {
		for _, output := range p.outputs {
			records = append(records, output.Record)
		}
	}
	u.parcels = nil
	return records
}
