package prune

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan"
)

// Locator is the step that narrows chunks to the pages that hold their ranges' rows, where that seems
// to pay. It goes by a chunk's offset index, and otherwise by the pages' headers and repetition levels.
type Locator struct {
	UseIndexes bool // offset indexes may be believed
	Stats      *plan.Stats
}

// Of returns a source's ranges with their Pages. Only a failed read is an error of its own.
func (l Locator) Of(source plan.Ranges) plan.Ranges { return located{source, l} }

type located struct {
	plan.Ranges
	Locator
}

func (l located) Next(ctx context.Context, rows int64) ([]plan.Range, error) {
	ranges, err := l.Ranges.Next(ctx, rows)
	if err == nil {
		err = l.locate(ctx, ranges)
	}
	if err != nil {
		return nil, err
	}
	return ranges, nil
}

func (l Locator) locate(ctx context.Context, ranges []plan.Range) (err error) {
	var partial []*search
	meter := NewMeter(&l.Stats.BytesRead)
	for i := range ranges {
		r := &ranges[i]
		if rows := r.File.Footer.Rows(r.RowGroup); r.Pages == nil && r.Count() < rows {
			partial = append(partial, &search{Range: r, rows: rows, meter: meter, skipped: &l.Stats.BytesSkipped})
		}
	}
	if err := parallel.In(ctx, len(partial), func(i int) error { return partial[i].describe(l.UseIndexes) }); err != nil {
		return err
	}
	if partial = slices.DeleteFunc(partial, func(s *search) bool { return s.chunks == nil }); len(partial) == 0 {
		return nil
	}
	if l.UseIndexes {
		err = parallel.Waiting(ctx, len(partial), partial[0].File.Source.Link.AtOnce(len(partial)), func(ctx context.Context, i int) error {
			return partial[i].File.Source.Blame(partial[i].byIndexes(ctx))
		})
	}
	var walks []func(context.Context) error
	for _, s := range partial {
		for i := range s.chunks {
			if s.wantsHeaders(i) {
				walks = append(walks, func(ctx context.Context) error { return s.File.Source.Blame(s.byHeaders(ctx, i)) })
			}
		}
	}
	if err == nil {
		err = parallel.Waiting(ctx, len(walks), partial[0].File.Source.Link.AtOnce(len(walks)), func(ctx context.Context, i int) error { return walks[i](ctx) })
	}
	return err
}

// search finds the pages of one range.
type search struct {
	*plan.Range
	chunks  []plan.Chunk // or nil if there are no more pages to look for
	rows    int64        // of the row group
	gap     int64        // the longest run of rows that the range lacks, once it is known
	meter   *Meter
	skipped *atomic.Int64
}

// describe also narrows the chunks whose pages an earlier read has found.
func (s *search) describe(useIndexes bool) error {
	chunks, damage := s.Chunks() // The read reports that, after the rows before it.
	if damage != nil || !slices.ContainsFunc(chunks, func(c plan.Chunk) bool { return s.mayLackPages(&c) }) {
		return nil
	}
	s.chunks, s.Pages = chunks, make([]*plan.Pages, len(chunks))
	lacking := false
	for i, leaf := range s.File.Leaves() {
		if !s.mayLackPages(&chunks[i]) {
			continue
		}
		if h := notedPages(s.File.Footer, chunkKey{s.RowGroup, leaf.Column}, s.To); h != nil && (useIndexes || h.indexed != nil) {
			s.narrow(i, h)
		} else {
			lacking = true
		}
	}
	if !lacking {
		s.chunks = nil
	}
	return nil
}

// mayLackPages reports whether a chunk seems to have a page with none of the range's rows.
func (s *search) mayLackPages(c *plan.Chunk) bool {
	if s.gap == 0 {
		s.gap = max(s.From, s.Rows.LongestGap(s.From, s.To), s.rows-s.To)
	}
	if c.PagesCounted {
		return c.DataPages > 1 && s.gap >= s.rows/c.DataPages/4
	}
	return s.gap >= s.rows/4 || float64(c.Size)/float64(s.rows)*float64(s.gap) >= leastPageSize
}

func (s *search) byIndexes(ctx context.Context) error {
	var stored float64
	for i := range s.chunks {
		stored += float64(s.chunks[i].Size)
	}
	// Without an index a read still stops soon after its last row.
	if unwanted := float64(s.To-s.Count()) / float64(s.rows); stored*unwanted < float64(s.File.Source.Link.RequestCost()) {
		return nil
	}
	reads := newReads(s.File.Footer, s.meter.Of(s.File.Source.At(ctx)))
	for i, leaf := range s.File.Leaves() {
		if c := &s.chunks[i]; s.Pages[i] == nil && s.mayLackPages(c) {
			wantLocations(reads, s.File.Footer, s.RowGroup, leaf, func(dictionary footer.Bytes, locations []location) {
				s.narrow(i, &headers{dictionary: dictionary, locations: locations})
			})
		}
	}
	return reads.finish()
}

func (s *search) wantsHeaders(i int) bool {
	c, leaf := &s.chunks[i], s.File.Leaves()[i]
	// In lists it takes a look into every page, where a read without them stops soon after its last row.
	if leaf.MaxRep() > 0 && (s.To-s.Count() < s.rows/8 || isNotedWhole(s.File.Footer, chunkKey{s.RowGroup, leaf.Column})) {
		return false
	}
	return s.Pages[i] == nil && c.Size > 2*leastPageSize && s.mayLackPages(c) && paysToWalk(&c.Chunk, s.File.Source.Link.RequestCost())
}

func (s *search) byHeaders(ctx context.Context, i int) error {
	c, leaf := &s.chunks[i], s.File.Leaves()[i]
	key := chunkKey{s.RowGroup, leaf.Column}
	var h *headers
	err := s.File.Source.Several(ctx, func(file io.ReaderAt) (err error) {
		file, cost := counted{file, s.meter.bytes}, s.File.Source.Link.RequestCost
		if leaf.MaxRep() == 0 {
			h, err = readHeaders(file, &c.Chunk, s.To, cost, nil)
			return err
		}
		var all []dataPage
		if h, err = readHeaders(file, &c.Chunk, c.Values, cost, &all); h == nil || all == nil {
			h = nil
			return err
		}
		if err = h.countRows(ctx, file, &c.Chunk, all, int(leaf.MaxRep())); errors.Is(err, errNoRows) || err == nil && h.rows() != s.rows {
			h, err = nil, nil
			noteWhole(s.File.Footer, key)
		}
		return err
	})
	if err == nil && h != nil && h.rows() <= s.rows {
		notePages(s.File.Footer, key, h)
		s.narrow(i, h)
	}
	return err
}

// counted adds what is read of a file to a count.
type counted struct {
	io.ReaderAt
	bytes *atomic.Int64
}

func (c counted) ReadAt(data []byte, offset int64) (int, error) {
	c.bytes.Add(int64(len(data)))
	return c.ReaderAt.ReadAt(data, offset)
}

func (s *search) narrow(leaf int, h *headers) {
	wanted, before := new(plan.Pages), int(min(h.dictionary.Size, 1))
	for i, at := range h.locations {
		if s.Rows.Count(max(at.rows.From, s.From), min(at.rows.To, s.To)) == 0 {
			continue
		}
		wanted.Data = append(wanted.Data, plan.Page{Bytes: at.Bytes, FirstRow: at.rows.From, EndRow: at.rows.To, Number: before + i, Ordinal: i})
		if h.indexed == nil || h.indexed[i] {
			wanted.Dictionary = h.dictionary
		}
	}
	s.Pages[leaf] = wanted
	s.skipped.Add(s.chunks[leaf].Size - wanted.Size())
}
