package pages

import (
	"math"

	"github.com/pqgpu/parquet-gpu/internal/plan/pagegroup"
)

// chunkCost stands for a chunk's bookkeeping, so that a great many tiny chunks
// do not all land in one group.
const chunkCost = 256

// Groups cuts chunks, which are in row-group order, into consecutive subslices
// of whole row groups. Each holds about size bytes at most, stored or decoded,
// except that a larger row group makes a group by itself.
//
// Reads gather their pages by the same rule, but they also cut a large row group
// into ranges of rows, and vary the size as they go.
func Groups(chunks []Chunk, size int64) (groups [][]Chunk) {
	for len(chunks) > 0 {
		packer, end := pagegroup.Packer{Size: size}, 0
		for end < len(chunks) {
			n, cost := firstRowGroup(chunks[end:])
			if packer.Add(1, cost, 1) == 0 { // As one row, it is never cut.
				break
			}
			end += n
		}
		groups, chunks = append(groups, chunks[:end:end]), chunks[end:]
	}
	return groups
}

// firstRowGroup returns the number of chunks in the first row group and their
// cost. A value costs a byte, because a run of any length is stored in a few.
func firstRowGroup(chunks []Chunk) (n int, cost int64) {
	for ; n < len(chunks) && chunks[n].RowGroup == chunks[0].RowGroup; n++ {
		c := &chunks[n]
		for _, part := range [...]int64{max(c.Size, c.DecodedSize), c.Values, chunkCost} {
			cost += min(max(part, 0), math.MaxInt64-cost)
		}
	}
	return n, cost
}
