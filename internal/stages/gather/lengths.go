package gather

import (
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
