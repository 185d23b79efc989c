package gather

import "github.com/pqgpu/parquet-gpu/internal/device/kernel"

// Remap rewrites a dictionary array's indices for a new dictionary. Nothing has
// checked them, and a null's may be any number, so one outside the old dictionary
// stays as it is.
var Remap = kernel.Stage[RemapJob]{Kernel: "gather_remap", Threads: threads, Host: remap}

// RemapJob is indices [From, To) of an array.
type RemapJob struct {
	Indices, Out kernel.Ptr[byte]
	Table        kernel.Ptr[uint32] // the new index of each old one
	From, To     uint64
	Entries      uint32 // in Table
	Width        uint32 // of an index: 1, 2, 4 or 8
}

// AppendRemap appends jobs for all of an array's indices.
func AppendRemap(jobs []RemapJob, job RemapJob, length uint64) []RemapJob {
	for span := range (Span{To: length}).tiles {
		job.From, job.To = span.From, span.To
		jobs = append(jobs, job)
	}
	return jobs
}

func remap(job *RemapJob) {
	switch job.Width {
	case 1:
		remapAs[uint8](job)
	case 2:
		remapAs[uint16](job)
	case 4:
		remapAs[uint32](job)
	default:
		remapAs[uint64](job)
	}
}

func remapAs[T uint8 | uint16 | uint32 | uint64](job *RemapJob) {
	table, out := job.Table.Slice(int(job.Entries)), kernel.Ptr[T](job.Out).Slice(int(job.To))[job.From:]
	for i, index := range kernel.Ptr[T](job.Indices).Slice(int(job.To))[job.From:] {
		if uint64(index) < uint64(len(table)) {
			index = T(table[index])
		}
		out[i] = index
	}
}
