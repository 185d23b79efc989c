package fetch

import (
	"math"

	"github.com/pqgpu/parquet-gpu/internal/read/measure"
)

// lookAhead is read beyond a page, so that the next one's size is usually known.
const lookAhead = 1 << 10

// cursor is how far one chunk has been requested. That is an offset for one that is read from its
// start, whose requests do not end where pages do. For one whose pages are located it is a page.
type cursor struct {
	*measure.Chunk
	owner   *Range
	scanner *scanner   // or nil before its first request
	pending []*Request // oldest first

	requested int64
	done      bool // there is no more to request
	starved   bool // a page is wanted, and none is on its way

	// What the requests that have arrived say.
	found, rows int64 // where the next page starts, in the file and about in rows
	need        int64 // the fewest bytes that it has
	largest     int64 // of those needs
	pageSize    int64 // of a large data page
}

func newCursor(r *Range, chunk *measure.Chunk) cursor {
	c := cursor{Chunk: chunk, owner: r, pageSize: (chunk.Size - chunk.DictionarySize) / chunk.DataPages}
	if chunk.Pages == nil {
		c.requested, c.found = chunk.Offset, chunk.Offset
	}
	return c
}

func (c *cursor) end() int64 { return c.Offset + c.Size }

// dataFrom returns where the data pages start that have not been found.
func (c *cursor) dataFrom() int64 { return max(c.found, c.Offset+c.DictionarySize) }

func (c *cursor) bytesPerRow() float64 {
	if c.Pages != nil {
		page := &c.Pages.Data[c.requested]
		return float64(c.Size-c.DictionarySize) / float64(max(c.EndRow-c.Pages.Data[0].FirstRow, page.EndRow-page.FirstRow))
	}
	return float64(max(c.end()-c.dataFrom(), 1)) / float64(max(c.EndRow-c.rows, 1))
}

// reach returns about the row before which all pages start that have been requested to their ends.
func (c *cursor) reach() float64 {
	switch {
	case c.done:
		return math.Inf(1)
	case c.Pages != nil:
		return float64(c.Pages.Data[c.requested].FirstRow)
	}
	return float64(c.rows) + float64(max(c.requested-c.dataFrom()-c.pageSize, 0))/c.bytesPerRow()
}

// lacks reports whether the rows before a goal seem to need more bytes. A chunk's last row needs all.
func (c *cursor) lacks(goal float64) bool {
	return !c.done && (c.starved || c.reach() < goal || goal >= float64(c.EndRow))
}

// request appends those for the rows before a goal: at least a page, and beyond that at most about some bytes.
func (c *cursor) request(requests []Request, goal float64, most int64) []Request {
	if c.starved = false; c.Pages != nil {
		return c.requestLocated(requests, goal, most)
	}
	// A footer may claim any sizes, so beyond the most bytes only those count that a page header has shown.
	page, from := min(c.pageSize, max(most, c.largest)), c.requested
	start := min(max(from, c.dataFrom()), from+most)
	guess := float64(c.dataFrom()) + (goal-float64(c.rows))*c.bytesPerRow() + 1.25*float64(c.pageSize)
	to := max(int64(min(guess, float64(start+most))), start+page, c.found+c.need) + lookAhead
	if c.requested = c.end(); to+page/2 < c.end() {
		c.requested = to
	}
	c.done = c.requested == c.end()
	return append(requests, c.newRequest(from, c.requested-from))
}

// requestLocated makes a request of each run of pages that touch.
func (c *cursor) requestLocated(requests []Request, goal float64, most int64) []Request {
	if dictionary := c.Pages.Dictionary; c.requested == 0 && dictionary.Size > 0 {
		requests = append(requests, c.newRequest(dictionary.Offset, dictionary.Size))
	}
	left := c.Pages.Data[c.requested:]
	for i := 0; i < len(left) && (i == 0 || float64(left[i].FirstRow) < goal && left[i].Size <= most); i++ {
		if i == 0 || left[i].Offset != left[i-1].End() {
			requests = append(requests, c.newRequest(left[i].Offset, 0))
		}
		r := &requests[len(requests)-1]
		r.size, r.located = r.size+left[i].Size, left[i-len(r.located):i+1]
		most, c.requested = most-left[i].Size, c.requested+1
	}
	c.done = c.requested == int64(len(c.Pages.Data))
	return requests
}

func (c *cursor) newRequest(offset, size int64) Request {
	r := newRequest(c.owner, c.Chunk, offset, size)
	if c.scanner == nil {
		c.scanner = new(scanner)
	}
	r.scanner = c.scanner
	return r
}

// learn takes in a request that has arrived.
func (c *cursor) learn(r *Request, rows int64) {
	c.found, c.need, c.rows, c.done = r.nextPage, r.need, rows, c.done || r.Ends
	if c.largest = max(c.largest, c.need); c.found > c.Offset || c.DictionarySize == 0 {
		c.pageSize = max(c.pageSize, c.need)
	}
}
