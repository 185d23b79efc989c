package rebatch

import (
	"github.com/pqgpu/parquet-gpu/internal/arrays/slice"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
)

// Align cuts device batches where a Rebatcher of some rows will, given how many rows come before
// them. Page groups can so do that work side by side, and leave the Rebatcher only the joins.
// It returns the parts of each output, or nil if they would be too many. The outputs stay the caller's.
func Align(q backend.Queue, outputs []decode.Output, before, rows int64) ([][]decode.Output, error) {
	var lists [][]slice.Rows
	var owners []int
	var arrays int64
	for i, output := range outputs {
		if output.Batch == nil {
			continue
		}
		size := sizesOf(output)
		if arrays += (size.rows/rows + 1) * (size.arrays + 1); arrays > 8*mostArrays {
			return nil, nil
		}
		for from := int64(0); from < size.rows; {
			n := min(rows-before%rows, size.rows-from)
			lists, owners = append(lists, []slice.Rows{{Batch: output.Batch, From: from, To: from + n}}), append(owners, i)
			from, before = from+n, before+n
		}
	}
	if len(lists) <= len(outputs) {
		return nil, nil
	}
	batches, err := slice.Join(q, nil, lists...)
	parts := make([][]decode.Output, len(outputs))
	for i, batch := range batches {
		parts[owners[i]] = append(parts[owners[i]], decode.Output{Batch: batch})
	}
	return parts, err
}
