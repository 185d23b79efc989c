package search

import (
	"sort"
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/automaton"
)

const (
	dead      = automaton.Dead
	endClass  = automaton.End
	wide      = automaton.Wide
	classBits = automaton.ClassBits
)

var (
	// emptyStage starts the bitmap, with the strings that are empty if those match.
	emptyStage = kernel.Stage[ScanJob]{Kernel: "search_empty", Threads: threads, Host: markEmpty}
	// scanStage adds the other strings that match.
	scanStage = kernel.Stage[ScanJob]{Kernel: "search_scan", Threads: threads, Host: scan}
)

// Automaton is an automaton.Automaton on a device.
type Automaton struct {
	Table, Ranges                       kernel.Ptr[uint32]
	Bytes                               kernel.Ptr[uint16]
	Required                            kernel.Ptr[byte] // which only the CPU looks for
	TableSize, RangeCount, RequiredSize uint32
	Start, Matched                      uint32
	_                                   uint32
}

// ScanJob is strings [From, To) for the empty ones, where From is a multiple of 64. For the
// scan it is the strings that start in bytes [From, To).
type ScanJob struct {
	Strings   Strings
	Automaton Automaton
	Out       kernel.Ptr[uint32]
	From, To  uint64
}

// Upload puts an automaton on a queue's device, and waits. The caller releases the block.
func Upload(q backend.Queue, a *automaton.Automaton) (on Automaton, _ *backend.Block, _ error) {
	on = Automaton{
		TableSize: uint32(len(a.Table)), RangeCount: uint32(len(a.Ranges)), RequiredSize: uint32(len(a.Required)), Start: a.Start, Matched: a.Matched,
	}
	var plan backend.Plan
	backend.Reserve(&plan, &on.Table, int64(len(a.Table)))
	backend.Reserve(&plan, &on.Ranges, int64(len(a.Ranges)))
	backend.Reserve(&plan, &on.Bytes, int64(len(a.Bytes)))
	backend.Reserve(&plan, &on.Required, int64(len(a.Required)))
	block, err := plan.Commit(q)
	if err != nil {
		return on, nil, err
	}
	backend.Write(q, on.Ranges, a.Ranges)
	backend.Write(q, on.Bytes, a.Bytes[:])
	backend.Write(q, on.Required, a.Required)
	err = backend.Upload(q, kernel.Ptr[byte](on.Table), kernel.Bytes(a.Table))
	if waited := q.Wait(); err == nil {
		err = waited
	}
	if err != nil {
		block.Release()
		return on, nil, err
	}
	return on, block, nil
}

// Scan runs one automaton over any number of arrays, in one pass. Add the arrays, commit the plan, and Run.
type Scan struct {
	plan      *backend.Plan
	automaton Automaton
	arrays    []*array
}

// NewScan returns a scan whose bitmaps are in a plan.
func NewScan(plan *backend.Plan, a Automaton) *Scan { return &Scan{plan: plan, automaton: a} }

// Add adds an array that is not empty, and returns where the address of its bitmap will be.
func (s *Scan) Add(strings Strings) *kernel.Ptr[uint32] {
	a := &array{Strings: strings}
	backend.Reserve(s.plan, &a.bitmap, (int64(a.Count)+31)/32)
	s.arrays = append(s.arrays, a)
	return &a.bitmap
}

// Run queues the scan.
func (s *Scan) Run(q backend.Queue) {
	var empties, scans []ScanJob
	for _, a := range s.arrays {
		job := ScanJob{Strings: a.Strings, Automaton: s.automaton, Out: a.bitmap}
		empties, scans = job.appendTiles(empties, uint64(a.Count), stringTile), job.appendTiles(scans, a.Size, byteTile)
	}
	backend.Run(q, emptyStage, empties)
	backend.Run(q, scanStage, scans)
}

func (job ScanJob) appendTiles(jobs []ScanJob, size, tile uint64) []ScanJob {
	for ; job.From < size; job.From = job.To {
		job.To = min(job.From+tile, size)
		jobs = append(jobs, job)
	}
	return jobs
}

func markEmpty(job *ScanJob) {
	texts, bitmap := job.Strings.open(), job.Out.Slice(int(job.To+31)/32)
	clear(bitmap[job.From/32:])
	if a := &job.Automaton; *a.Table.Add(int64(a.Start + endClass)).Get() != a.Matched {
		return
	}
	for i := int(job.From); i < int(job.To); i++ {
		if texts.offset(i) == texts.offset(i+1) {
			bitmap[i/32] |= 1 << (i % 32)
		}
	}
}

func scan(job *ScanJob) {
	on, texts, bitmap := &job.Automaton, job.Strings.open(), job.Out.Slice(int(job.Strings.Count+31)/32)
	a := automaton.Automaton{
		Table: on.Table.Slice(int(on.TableSize)), Ranges: on.Ranges.Slice(int(on.RangeCount)), Bytes: [256]uint16(on.Bytes.Slice(256)),
		Required: on.Required.Slice(int(on.RequiredSize)), Start: on.Start, Matched: on.Matched,
	}
	startingFrom := func(at uint64) int {
		return sort.Search(texts.count, func(i int) bool { return texts.offset(i) >= int(at) })
	}
	first := startingFrom(job.From)
	a.Each(startingFrom(job.To)-first,
		func(i int) []byte { return texts.data[texts.offset(first+i):texts.offset(first+i+1)] },
		func(i int) { atomic.OrUint32(&bitmap[(first+i)/32], 1<<((first+i)%32)) })
}
