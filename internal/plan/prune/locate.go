package prune

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// Chunks is a range, and what it reads of each column.
type Chunks struct {
	*plan.Range
	Chunks []plan.Chunk
}

// Located is what Locate did.
type Located struct{ BytesRead, BytesSkipped int64 }

// Locate narrows chunks to the pages that hold their ranges' rows, where that seems to pay. It goes
// by a chunk's offset index, unless it may not, and otherwise by the page headers of a column
// outside lists. Only a failed read is an error.
func Locate(ctx context.Context, ranges []Chunks, useIndexes bool) (Located, error) {
	var partial []*locator
	var read, skipped atomic.Int64
	meter := NewMeter(&read)
	for _, r := range ranges {
		if rows := r.File.Footer.Rows(r.RowGroup); r.Count() < rows {
			partial = append(partial, &locator{Chunks: r, rows: rows, meter: meter, skipped: &skipped})
		}
	}
	if partial == nil {
		return Located{}, nil
	}
	var err error
	if useIndexes {
		err = parallel.Waiting(ctx, len(partial), store.Requests, func(ctx context.Context, i int) error {
			return partial[i].File.Source.Blame(partial[i].byIndexes(ctx))
		})
	}
	var walks []func(context.Context) error
	for _, l := range partial {
		for i := range l.Chunks.Chunks {
			if l.wantsHeaders(i) {
				walks = append(walks, func(ctx context.Context) error { return l.File.Source.Blame(l.byHeaders(ctx, i)) })
			}
		}
	}
	if err == nil {
		err = parallel.Waiting(ctx, len(walks), store.Requests, func(ctx context.Context, i int) error { return walks[i](ctx) })
	}
	return Located{read.Load(), skipped.Load()}, err
}

// locator finds the pages of one range.
type locator struct {
	Chunks
	rows    int64 // of the row group
	gap     int64 // the longest run of rows that the range lacks, once it is known
	meter   *Meter
	skipped *atomic.Int64
}

// mayLackPages reports whether a chunk seems to have a page with none of the range's rows.
func (l *locator) mayLackPages(c *plan.Chunk) bool {
	if l.gap == 0 {
		l.gap = max(l.From, l.Rows.LongestGap(l.From, l.To), l.rows-l.To)
	}
	if c.PagesCounted {
		return c.DataPages > 1 && l.gap >= l.rows/c.DataPages/4
	}
	return l.gap >= l.rows/4 || float64(c.Size)/float64(l.rows)*float64(l.gap) >= leastPageSize
}

func (l *locator) byIndexes(ctx context.Context) error {
	var stored float64
	for i := range l.Chunks.Chunks {
		stored += float64(l.Chunks.Chunks[i].Size)
	}
	// Without an index a read still stops soon after its last row.
	if unwanted := float64(l.To-l.Count()) / float64(l.rows); stored*unwanted < float64(l.File.Source.RequestCost()) {
		return nil
	}
	reads := newReads(l.File.Footer, l.meter.Of(l.File.Source.At(ctx)))
	for i, leaf := range l.File.Leaves() {
		if c := &l.Chunks.Chunks[i]; l.mayLackPages(c) {
			wantLocations(reads, l.File.Footer, l.RowGroup, leaf, func(dictionary footer.Bytes, locations []location) {
				l.narrow(c, &headers{dictionary: dictionary, locations: locations})
			})
		}
	}
	return reads.finish()
}

func (l *locator) wantsHeaders(i int) bool {
	c := &l.Chunks.Chunks[i]
	return c.Pages == nil && l.File.Leaves()[i].MaxRep() == 0 && c.Size > 2*leastPageSize &&
		l.mayLackPages(c) && paysToWalk(&c.Chunk, l.File.Source.RequestCost())
}

func (l *locator) byHeaders(ctx context.Context, i int) error {
	c := &l.Chunks.Chunks[i]
	var h *headers
	err := l.File.Source.Several(ctx, func(file io.ReaderAt) (err error) {
		counted := &counted{ReaderAt: file}
		h, err = readHeaders(counted, &c.Chunk, l.To, l.File.Source.RequestCost)
		l.meter.bytes.Add(counted.bytes)
		return err
	})
	if h != nil && h.locations[len(h.locations)-1].rows.To <= l.rows {
		l.narrow(c, h)
	}
	return err
}

// counted is a file for one goroutine.
type counted struct {
	io.ReaderAt
	bytes int64
}

func (c *counted) ReadAt(data []byte, offset int64) (int, error) {
	c.bytes += int64(len(data))
	return c.ReaderAt.ReadAt(data, offset)
}

func (l *locator) narrow(c *plan.Chunk, h *headers) {
	wanted, before := new(plan.Pages), int(min(h.dictionary.Size, 1))
	for i, at := range h.locations {
		if l.Rows.Count(max(at.rows.From, l.From), min(at.rows.To, l.To)) == 0 {
			continue
		}
		wanted.Data = append(wanted.Data, plan.Page{Bytes: at.Bytes, FirstRow: at.rows.From, EndRow: at.rows.To, Number: before + i, Ordinal: i})
		if h.indexed == nil || h.indexed[i] {
			wanted.Dictionary = h.dictionary
		}
	}
	l.skipped.Add(c.Size)
	c.Narrow(wanted)
	l.skipped.Add(-c.Size)
}
