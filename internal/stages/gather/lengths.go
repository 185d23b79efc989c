package gather

import (
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Lengths measures a page of dictionary-encoded strings, so that it has offsets
// like any other page of strings: running sums of lengths, which may wrap.
var Lengths = kernel.Stage[LengthsJob]{Kernel: "gather_lengths", Threads: threads, Host: lengths}

// LengthsJob is one page of checked indices.
type LengthsJob struct {
	Page, Dictionary kernel.Ptr[kernel.Page]
	Indices          kernel.Ptr[uint32]
	Entries          kernel.Ptr[uint32] // the dictionary's offsets
	Offsets          kernel.Ptr[uint32] // out: one more than the page has values

	// Totals is scratch for a page that is split, and otherwise nil. See SplitLengths.
	Totals              kernel.Ptr[uint64]
	PartCount, PartSize uint32
	Part                uint32 // set by RunLengths
	_                   uint32
}

// SplitLengths returns how many parts to cut a page of up to so many values into, and their
// size. It returns 0 for a page that stays whole. One block sums about 700 lengths in a microsecond.
func SplitLengths(q backend.Queue, values int64) (count, each uint32) {
	const partValues = 16 << 10
	return backend.Split(q, values, 4*partValues, partValues)
}

// RunLengths queues Lengths. For the pages that have Totals, a launch before it sums each part,
// and the parts then run side by side. That launch decides nothing but speed, and has no Go sibling.
func RunLengths(q backend.Queue, jobs []LengthsJob) {
	var parts []LengthsJob
	for _, job := range jobs {
		for job.Part = range job.PartCount {
			parts = append(parts, job)
		}
	}
	backend.Run(q, kernel.Stage[LengthsJob]{Kernel: "gather_part_lengths", Threads: threads}, parts)
	if parts != nil {
		isSplit := func(job LengthsJob) bool { return job.PartCount > 0 }
		jobs = append(slices.DeleteFunc(slices.Clone(jobs), isSplit), parts...)
	}
	backend.Run(q, Lengths, jobs)
}

func lengths(job *LengthsJob) {
	page, dictionary := job.Page.Get(), job.Dictionary.Get()
	if page.Code != pages.OK || dictionary.Code != pages.OK {
		return
	}
	entries := job.Entries.Slice(int(dictionary.Values) + 1)
	offsets := job.Offsets.Slice(int(page.Values) + 1)
	var total uint64
	for i, index := range job.Indices.Slice(int(page.Values)) {
		offsets[i] = uint32(total)
		total += uint64(entries[index+1] - entries[index])
	}
	offsets[page.Values], page.Bytes = uint32(total), total
}
