package pages

import (
	"math"
)

// chunkCost stands for a chunk's bookkeeping, so that a great many tiny chunks
// do not all land in one group.
const chunkCost = 256

// Groups cuts chunks, which are in row-group order, into consecutive subslices
// of whole row groups. Each holds about size bytes at most, stored or decoded,
// except that a larger row group makes a group by itself.
//
// Reads gather small row groups in the same way, but they also cut a large one
// between its pages, and vary the size as they go.
func Groups(chunks []Chunk, size int64) (groups [][]Chunk) {
	for len(chunks) > 0 {
		end, used := firstRowGroup(chunks)
		for end < len(chunks) {
			n, cost := firstRowGroup(chunks[end:])
			if used > size || cost > size-used {
				break
			}
			end, used = end+n, used+cost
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
