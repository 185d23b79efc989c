package schedule

import (
	"context"
	"runtime"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
)

// Stepper is a read that works only inside Next. Between calls it has no goroutine and
// touches neither the file nor the allocator, so its owner may unmap the one, use the
// other, or just forget the read.
//
// Each step may run twice as many page groups as the one before. So the work done ahead
// of the caller is in proportion to what it has taken, however large a row group is.
type Stepper struct {
	read    *read
	groups  int // how many may run in the next step
	cleanup runtime.Cleanup
}

// NewStepper returns a read that has done nothing yet. It chooses each page group's device
// for the bytes up to there, since the caller may stop at any row.
func NewStepper(ranges plan.Ranges, options Options) *Stepper {
	s := new(Stepper)
	s.start(newRead(newGrouper(ranges, &options, func(before, _ int64) int64 { return before }), new(counter)))
	return s
}

func (s *Stepper) start(r *read) {
	if s.read, s.groups = r, 1; hostmem.IsCollected(r.options.Allocator) {
		s.cleanup = runtime.AddCleanup(s, (*read).releasePages, r)
	}
}

// Next returns the next output, which the caller must release, or ErrEnd. After
// an error the caller must only close the read.
func (s *Stepper) Next() (decode.Output, error) {
	defer runtime.KeepAlive(s)
	for {
		var ready bool
		buffer := &s.read.buffer
		if buffer.update(func() { ready = buffer.isReadyForCaller() }); !ready {
			start := time.Now()
			s.step()
			s.read.grouper.pace.waitedSince(start)
			continue
		}
		output, err := buffer.take(context.Background())
		if !s.read.options.Devices.fallsBack(err) {
			return output, err
		}
		rest := s.read.rest().onCPU(err)
		s.Close()
		s.start(rest)
	}
}

// step runs page groups until there is something to take, or all of them are done. Those
// that are in the middle of something finish that.
func (s *Stepper) step() {
	r := s.read
	for len(r.buffer.groups) < s.groups && r.nextGroup(context.Background(), context.Background()) != nil {
		continue
	}
	s.groups = min(2*s.groups, max(r.buffer.window.sizes.mostAhead, 1))
	pause, stop := context.WithCancelCause(context.Background())
	var unfinished []*pageGroup
	for _, g := range r.buffer.groups {
		if !g.results.done {
			unfinished = append(unfinished, g)
		}
	}
	for _, g := range unfinished {
		r.run(context.Background(), pause, g)
	}
	_ = r.buffer.await(pause, func() bool { return r.buffer.isReadyForCaller() || len(r.buffer.groups) == 0 }) // Only stop ends it.
	stop(errPaused)
	r.running.Wait()
}

// Close frees what the read holds. With Go's allocator, the garbage collector does the
// same for a read that is dropped.
func (s *Stepper) Close() {
	s.cleanup.Stop()
	s.read.release()
}
