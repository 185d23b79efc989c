package rebatch

import (
	"github.com/pqgpu/parquet-gpu/internal/arrays/slice"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
)

// Align cuts a device batch where a Rebatcher of some rows will, given how many rows come before
// it. Page groups can so do that work side by side, and leave the Rebatcher only the joins.
// It returns nil if there is no cut to make, or there would be too many. The batch stays the caller's.
func Align(q backend.Queue, output decode.Output, before, rows int64) ([]decode.Output, error) {
	size := sizesOf(output)
	if size.rows <= rows-before || size.rows/rows > 8*mostArrays/(size.arrays+1) {
		return nil, nil
	}
	var lists [][]slice.Rows
	for from, n := int64(0), rows-before; from < size.rows; from, n = from+n, rows {
		n = min(n, size.rows-from)
		lists = append(lists, []slice.Rows{{Batch: output.Batch, From: from, To: from + n}})
	}
	batches, err := slice.Join(q, slice.Options{}, lists...)
	parts := make([]decode.Output, len(batches))
	for i, batch := range batches {
		parts[i].Batch = batch
	}
	return parts, err
}
