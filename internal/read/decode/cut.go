package decode

import (
	"errors"
	"math"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/read/assemble"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/pages"
)

// cut is the rows of one batch. They may be none, of a view that a filter has left none.
type cut struct {
	assemble.Slice
	bytes int64
	last  *Rows // that it has rows of
	end   int64 // the row up to which that is then done
	spans bool  // it has rows of others too
}

// views returns the next rows of the output or for the filter, and runs the selection that those need.
func (b *Batcher) views(q backend.Queue, tested bool) (views []view, _ error) {
	b.selection = measure.NewSelection()
	left := b.mostRows(tested)
	for _, r := range b.rows {
		if r.isUntested() != tested || left == 0 || b.selection.Size() > b.Size {
			break
		}
		v := r.outputView()
		if tested {
			v = r.testedView()
		}
		if err := v.choose(q, b.selection, left, b.Size); err != nil {
			return nil, err
		}
		if views, left = append(views, v), left-v.count; v.endAfter(v.count) < r.To {
			break
		}
	}
	if err := b.Grant.Need(b.selection.Size()); err != nil {
		return nil, err
	}
	return views, b.selection.Run(backend.Metered(q, b.Grant))
}

// mostRows returns how many rows are worth trying.
func (b *Batcher) mostRows(tested bool) int64 {
	switch {
	case tested:
		return min(b.strides[1], b.Filter.MostRows(b.Size))
	case b.strides[0] < math.MaxInt64:
		return b.aligned(b.strides[0], b.Before)
	}
	return math.MaxInt64
}

// aligned returns some rows after others, less those beyond the last batch of the caller's that ends among them.
func (b *Batcher) aligned(rows, before int64) int64 {
	if first := b.toBoundary(before); first > 0 && rows >= first {
		return rows - (rows-first)%b.BatchRows
	}
	return rows
}

// toBoundary returns how many rows complete a batch of the caller's after some, or 0 if that is not known.
func (b *Batcher) toBoundary(before int64) int64 {
	if b.BatchRows == 0 || b.Before == Unknown {
		return 0
	}
	return b.BatchRows - before%b.BatchRows
}

// cut sets the next batches of the output or for the filter, as many as fit in the size together.
func (b *Batcher) cut(q backend.Queue, tested bool) error {
	views, err := b.views(q, tested)
	if err != nil {
		return err
	}
	for before, bytes := b.Before, int64(0); len(views) > 0; {
		together := views[:b.joinable(views)]
		c, whole, err := b.fit(backend.Metered(q, b.Grant), together, before)
		switch {
		case len(b.cuts) > 0 && (IsDamage(err) || bytes+c.bytes > b.Size):
			return nil
		case IsDamage(err) && len(together) > 1:
			b.apart = true
			continue
		case err != nil:
			return err
		}
		if b.cuts, before, bytes, views = append(b.cuts, c), b.after(before, c.Rows), bytes+c.bytes, views[len(together):]; !whole {
			break
		}
	}
	return nil
}

// joinable returns how many of the first views may share a batch. Each chunk has a dictionary of its
// own, by which a filter tests it too.
func (b *Batcher) joinable(views []view) int {
	first, n := &views[0], 1
	if b.apart || first.tested || len(views) == 1 || assemble.HasDictionaries(first.tree) {
		return 1
	}
	for n < len(views) && views[n].tree == first.tree && views[n].target == first.target {
		n++
	}
	return n
}

// fit returns the first rows of some views, as many as fit in the size and in 32-bit offsets, and whether those are all.
func (b *Batcher) fit(q backend.Queue, views []view, before int64) (c cut, whole bool, err error) {
	var all, least int64
	for i := range views {
		all += views[i].count
	}
	stride := &b.strides[1]
	if !views[0].tested {
		stride, least = &b.strides[0], b.toBoundary(before)
	}
	for rows := min(all, views[0].target.MaxRows()); ; {
		if c, err = slice(q, views, rows); err != nil || rows == 0 {
			return c, true, err
		}
		size, err := assemble.Measure(c.Slice)
		if err == nil && rows == 1 {
			err = c.last.checkRow(size)
		}
		if err != nil {
			return c, false, err
		}
		// Fewer rows do not make a dictionary smaller; they only copy it more often.
		allowed := max(b.Size, 2*size.Dictionaries)
		if rows <= least {
			allowed = max(allowed, b.MostSize)
		}
		if c.bytes = size.Bytes; rows == 1 || size.Overflow == nil && size.Bytes <= allowed {
			if size.Bytes < b.Size/2 && rows > *stride/2 && *stride < math.MaxInt64/2 {
				*stride *= 2
			}
			return c, rows == all, nil
		}
		// Aim a little low, since rows differ in size.
		fraction := min(0.9*float64(allowed)/float64(size.Bytes), 0.9)
		if size.Overflow != nil {
			fraction = min(fraction, 0.5)
		}
		fewer := max(int64(fraction*float64(rows)), 1)
		if rows > least && least > 0 {
			*stride, rows = max(fewer, b.BatchRows), max(b.aligned(fewer, before), least)
		} else {
			*stride, rows = fewer, fewer
		}
	}
}

// slice returns the first rows of some views.
func slice(q backend.Queue, views []view, rows int64) (c cut, err error) {
	first := &views[0]
	c.Slice = assemble.Slice{Tree: first.tree, Target: first.target, Rows: rows, KeepIndices: first.tested}
	parts := make([]measure.Part, 0, len(views))
	for i := 0; i < len(views) && (rows > 0 || views[i].count == 0); i++ {
		v := &views[i]
		n := min(rows, v.count)
		if c.last, c.end, c.spans, rows = v.Rows, v.endAfter(n), i > 0, rows-n; n == 0 {
			continue
		}
		parts = append(parts, measure.Part{Cutter: v.cutter, Columns: v.pages, From: v.first, To: v.first + n})
		if v.target != nil {
			firstRow := v.Range.File.Footer.FirstRow(v.Range.RowGroup)
			c.Positions = append(c.Positions, assemble.Positions{Set: v.set, Rank: v.set.Rank(v.From), Count: n, FirstRow: firstRow})
		}
	}
	if len(parts) > 0 {
		c.Columns, err = measure.Cut(q, parts)
	}
	return c, err
}

// checkRow refuses a single row, which cannot be split.
func (r *Rows) checkRow(size assemble.Size) error {
	if size.Bytes > r.limits.RowSize {
		return rowTooLarge(pages.Place{RowGroup: r.Range.RowGroup, Page: -1, Offset: -1}, r.limits)
	}
	if size.Overflow != nil {
		return &pages.LimitError{
			Place: size.Overflow.Place(), Option: limit.WithLargeOffsets,
			Detail: "one row has more bytes or elements than 32-bit offsets can count",
		}
	}
	return nil
}

// IsDamage reports whether an error is the file's, and so will happen again.
func IsDamage(err error) bool {
	_, corrupt := errors.AsType[*pages.CorruptError](err)
	_, tooLarge := errors.AsType[*pages.LimitError](err)
	_, unfit := errors.AsType[*pages.SchemaError](err)
	_, unsupported := errors.AsType[*pages.UnsupportedError](err)
	return corrupt || tooLarge || unfit || unsupported
}
