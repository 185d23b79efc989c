package hybrid

import (
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// One block writes about 3,000 indices in a microsecond. On a GPU a page of very many is cut into
// parts. The Indices kernel then only follows its run headers, and marks the run in which each part
// starts. A second launch expands the parts, and has no Go sibling.
const (
	partValues  = 64 << 10
	splitValues = 4 * partValues
)

// Mark is a run: the offset of its header, and how many values come before it.
type Mark struct{ At, First uint32 }

type partJob struct {
	Page IndicesJob
	Part uint32
	_    uint32
}

// Split returns how many parts to cut a page of up to so many indices into, and their size.
// It returns 0 for a page that stays whole.
func Split(q backend.Queue, values int64) (count, each uint32) {
	return backend.Split(q, values, splitValues, partValues)
}

// RunIndices queues Indices, and then the parts of the pages that have Marks.
func RunIndices(q backend.Queue, jobs []IndicesJob) {
	var parts []partJob
	for _, job := range jobs {
		for part := range job.PartCount {
			parts = append(parts, partJob{Page: job, Part: part})
		}
	}
	backend.Run(q, Indices, jobs)
	backend.Run(q, kernel.Stage[partJob]{Kernel: "hybrid_index_parts", Threads: threads}, parts)
}
