package gather

import (
	"sort"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
)

// Chars copies strings end to end. Its jobs divide bytes and not strings, so
// that skewed lengths do not skew the work.
var Chars = kernel.Stage[CharsJob]{Kernel: "gather_chars", Threads: threads, Host: chars}

// Strings is a page's part of a string array.
type Strings struct {
	Offsets kernel.Ptr[uint32] // the page's
	Out     kernel.Ptr[byte]   // the part's first byte
	Value   uint32             // its first value in the page
	Count   uint32             // of values
	Size    uint32             // in bytes
}

func (s *Strings) offsets() []uint32 { return s.Offsets.Add(int64(s.Value)).Slice(int(s.Count) + 1) }

// CharsJob is bytes [From, To) of a part.
type CharsJob struct {
	Source   Source
	Strings  Strings
	From, To uint32
}

// AppendChars appends jobs for all of a part.
func AppendChars(jobs []CharsJob, job CharsJob) []CharsJob {
	const tile = 128 << 10
	for job.From = 0; job.From < job.Strings.Size; job.From = job.To {
		job.To = job.From + min(tile, job.Strings.Size-job.From)
		jobs = append(jobs, job)
	}
	return jobs
}

func chars(job *CharsJob) {
	offsets := job.Strings.offsets()
	src := job.Source.open(int(job.Strings.Value), int(job.Strings.Count))
	src.pad()
	out, reach := job.Strings.Out.Slice(int(job.To))[job.From:], job.Strings.reach()

	i := sort.Search(len(offsets), func(i int) bool { return offsets[i]-offsets[0] > job.From }) - 1
	out = out[hostmem.Copy(out, src.value(i)[job.From-(offsets[i]-offsets[0]):]):]
	for i++; len(out) > 0; i++ {
		if i, out = src.copyShort(out, i, reach); len(out) > 0 {
			out = out[hostmem.Copy(out, src.value(i)):]
		}
	}
}
