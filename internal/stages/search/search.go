// Package search finds the strings of an array that match. A Scan runs an automaton over them. A Search
// takes one LIKE pattern, whose automaton could be of any size, a segment at a time:
//
//	start    the segment that starts the pattern, a thread to a string
//	find     each segment in between, by tiles of bytes, so that skewed lengths do not skew the work
//	finish   the segment that ends the pattern, and the bitmap of the strings that match
//
// A table goes from each to the next. For each string it has 1 plus the bytes that follow what has
// matched so far, or 0 if the string has failed. Without a table, nothing has been consumed.
package search

import (
	"encoding/binary"
	"sort"
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/like"
)

const (
	threads  = 256
	otherRow = like.OtherRow
	maxWords = like.MaxSegment / 32
)

var (
	startStage = kernel.Stage[Job]{Kernel: "search_start", Threads: threads, Host: start}
	findStage  = kernel.Stage[Job]{Kernel: "search_find", Threads: threads, Host: find}
	// findLongStage is for a segment of over 32 characters.
	findLongStage = kernel.Stage[Job]{Kernel: "search_find_long", Threads: threads, Host: find}
	finishStage   = kernel.Stage[Job]{Kernel: "search_finish", Threads: threads, Host: finish}
)

// Strings is a complete array of strings, each under 2 GiB.
type Strings struct {
	Data    kernel.Ptr[byte] // aligned to 16 bytes
	Offsets kernel.Ptr[byte] // or nil if all have one size
	Size    uint64           // of Data
	Count   uint32
	Width   uint32 // of an offset, or else of a string
}

// Segment is a like.Segment on a device.
type Segment struct {
	Masks, Wide       kernel.Ptr[uint32]
	Literal           kernel.Ptr[byte] // or nil
	Length, WideCount uint32
}

// Job is bytes [From, To) for find, and otherwise strings. From is a multiple of 64.
type Job struct {
	Strings  Strings
	Segment  Segment
	In       kernel.Ptr[uint32] // the table, or nil
	Out      kernel.Ptr[uint32] // the next table, zeroed for find; for finish the bitmap
	From, To uint64
	Whole    bool // finish wants no bytes before the segment, which is empty
}

// texts is Strings on the CPU.
type texts struct {
	data, offsets []byte
	count, width  int
}

func (s *Strings) open() texts {
	count, width := int(s.Count), int(s.Width)
	return texts{s.Data.Slice(int(s.Size)), s.Offsets.Slice((count + 1) * width), count, width}
}

func (t *texts) offset(i int) int {
	switch {
	case t.offsets == nil:
		return i * t.width
	case t.width == 4:
		return int(binary.LittleEndian.Uint32(t.offsets[4*i:]))
	}
	return int(binary.LittleEndian.Uint64(t.offsets[8*i:]))
}

// opened is a Job on the CPU.
type opened struct {
	like.Segment
	texts
	in []uint32
}

func (job *Job) open() *opened {
	s := job.Segment
	o := &opened{
		Segment: like.Segment{Length: int(s.Length), Wide: s.Wide.Slice(int(s.WideCount)), Literal: s.Literal.Slice(int(s.Length))},
		texts:   job.Strings.open(), in: job.In.Slice(int(job.Strings.Count)),
	}
	o.Masks = s.Masks.Slice((otherRow + 1 + len(o.Wide)) * o.Words())
	return o
}

// rest returns where the bytes of a string are that have not been consumed, unless it has failed.
func (o *opened) rest(i int) (from, to int, alive bool) {
	if to = o.offset(i + 1); o.in == nil {
		return o.offset(i), to, true
	}
	return to + 1 - int(o.in[i]), to, o.in[i] > 0
}

// holding returns the string that holds a byte, given that no string before one does.
func (o *opened) holding(at, i int) int {
	step := 1
	for ; i+step < o.count && o.offset(i+step) <= at; step *= 2 {
		i += step
	}
	return i + sort.Search(min(step, o.count-i), func(k int) bool { return o.offset(i+k+1) > at })
}

func start(job *Job) {
	o, out := job.open(), job.Out.Slice(int(job.To))
	for i := int(job.From); i < len(out); i++ {
		text := o.data[o.offset(i):o.offset(i+1)]
		out[i] = 0
		if end := o.Starts(text); end >= 0 {
			out[i] = uint32(len(text) - end + 1)
		}
	}
}

func find(job *Job) {
	o, out, i := job.open(), job.Out.Slice(int(job.Strings.Count)), 0
	for at, end := int(job.From), int(job.To); at < end; {
		if o.Literal != nil { // One search passes over any number of strings that lack it.
			if at = o.Find(o.data, at, end) - 1; at < 0 {
				return
			}
		}
		i = o.holding(at, i)
		from, to, alive := o.rest(i)
		if alive && from < min(to, end) {
			if found := o.Find(o.data[from:to], max(at-from, 0), min(to, end)-from); found >= 0 {
				raise(&out[i], uint32(to-from-found+1))
			}
		}
		at = to
	}
}

// raise keeps the earliest of the occurrences that jobs find in one string.
func raise(entry *uint32, value uint32) {
	for old := atomic.LoadUint32(entry); old < value && !atomic.CompareAndSwapUint32(entry, old, value); {
		old = atomic.LoadUint32(entry)
	}
}

func finish(job *Job) {
	o, bitmap := job.open(), job.Out.Slice(int(job.To+31)/32)
	clear(bitmap[job.From/32:])
	for i := int(job.From); i < int(job.To); i++ {
		if from, to, alive := o.rest(i); alive && (!job.Whole || from == to) && o.Ends(o.data[from:to]) {
			bitmap[i/32] |= 1 << (i % 32)
		}
	}
}
