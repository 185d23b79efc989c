package search

import (
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/like"
)

// Search matches one pattern against any number of arrays, with one launch for each segment.
// Add the arrays, reserve the scratch, commit the plan, and Run.
type Search struct {
	scratch  *Scratch
	strings  int64 // in all arrays
	plan     *backend.Plan
	pattern  *like.Pattern
	segments []Segment
	arrays   []*array
}

type array struct {
	Strings
	first  int64 // of its entries in the scratch tables
	bitmap kernel.Ptr[uint32]
}

// Scratch is the tables in which searches note how far each string has matched. Any number can
// share one, since they run one after another.
type Scratch struct {
	tables  [2]kernel.Ptr[uint32]
	entries [2]int64
}

// ScratchBits is the most that a Scratch takes for each string.
const ScratchBits = 2 * 32

// Reserve plans the memory for all arrays that have been added.
func (s *Scratch) Reserve(plan *backend.Plan) {
	for i, entries := range s.entries {
		if entries > 0 {
			backend.Reserve(plan, &s.tables[i], entries)
		}
	}
}

// PatternSize returns about the bytes that a search takes for its pattern.
func PatternSize(pattern *like.Pattern) (size int64) {
	for _, s := range pattern.Segments {
		size += int64(len(kernel.Bytes(s.Masks)) + len(kernel.Bytes(s.Wide)) + len(s.Literal))
	}
	return size
}

// New returns a search whose memory is in a plan.
func New(plan *backend.Plan, scratch *Scratch, pattern *like.Pattern) *Search {
	s := &Search{scratch: scratch, plan: plan, pattern: pattern, segments: make([]Segment, len(pattern.Segments))}
	for i, from := range pattern.Segments {
		to := &s.segments[i]
		if to.Length, to.WideCount = uint32(from.Length), uint32(len(from.Wide)); from.Length == 0 {
			continue
		}
		backend.Reserve(plan, &to.Masks, int64(len(from.Masks)))
		backend.Reserve(plan, &to.Wide, int64(len(from.Wide)))
		if from.Literal != nil {
			backend.Reserve(plan, &to.Literal, int64(from.Length))
		}
	}
	return s
}

// Add adds an array that is not empty, and returns where the address of its bitmap will be.
func (s *Search) Add(strings Strings) *kernel.Ptr[uint32] {
	const vector = 4 // entries, to which each array's are aligned
	a := &array{Strings: strings, first: s.strings}
	s.strings += (int64(a.Count) + vector - 1) / vector * vector
	for i := range min(len(s.segments), len(s.scratch.entries)) {
		s.scratch.entries[i] = max(s.scratch.entries[i], s.strings)
	}
	backend.Reserve(s.plan, &a.bitmap, (int64(a.Count)+31)/32)
	s.arrays = append(s.arrays, a)
	return &a.bitmap
}

// The strings, and the bytes, in a job.
const stringTile, byteTile = 1 << 14, 1 << 18

// Run queues the search.
func (s *Search) Run(q backend.Queue) {
	for i, from := range s.pattern.Segments {
		backend.Write(q, s.segments[i].Masks, from.Masks)
		backend.Write(q, s.segments[i].Wide, from.Wide)
		backend.Write(q, s.segments[i].Literal, from.Literal)
	}
	const none = -1
	last, table, tables := len(s.segments)-1, none, s.scratch.tables
	launch := func(stage kernel.Stage[Job], job Job, finish func(a *array, job *Job) (size, tile uint64)) {
		var jobs []Job
		for _, a := range s.arrays {
			if job.Strings = a.Strings; table != none {
				job.In = tables[table].Add(a.first)
			}
			job.Out = tables[(table+1)%2].Add(a.first)
			size, tile := finish(a, &job)
			for job.From = 0; job.From < size; job.From = job.To {
				job.To = min(job.From+tile, size)
				jobs = append(jobs, job)
			}
		}
		backend.Run(q, stage, jobs)
		table = (table + 1) % 2
	}
	if s.segments[0].Length > 0 {
		launch(startStage, Job{Segment: s.segments[0]}, func(a *array, _ *Job) (_, _ uint64) { return uint64(a.Count), stringTile })
	}
	for i := 1; i < last; i++ {
		stage := findStage
		if s.segments[i].Length > 32 {
			stage = findLongStage
		}
		launch(stage, Job{Segment: s.segments[i]}, func(a *array, job *Job) (_, _ uint64) {
			if a.Size > 0 || i <= len(tables) { // With no bytes there is no stage between two fills.
				q.Zero(kernel.Ptr[byte](job.Out), 4*int64(a.Count))
			}
			return a.Size, byteTile
		})
	}
	end := Job{Whole: true}
	if last > 0 {
		end = Job{Segment: s.segments[last]}
	}
	launch(finishStage, end, func(a *array, job *Job) (_, _ uint64) {
		job.Out = a.bitmap
		return uint64(a.Count), stringTile
	})
}
