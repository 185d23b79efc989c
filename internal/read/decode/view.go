package decode

import (
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/read/selection"
)

// view is some fields of the next few of some Rows: those of the output, or those that a filter tests.
type view struct {
	*Rows
	tree   *schema.Tree
	target *schema.Target
	tested bool
	set    *rowset.Set
	end    int64 // up to which the set is known

	// The rows for the next batch are [first, first+count) in these pages.
	pages        [][]*measure.Page
	first, count int64
	cutter       *measure.Cutter
}

func (r *Rows) outputView() view {
	file := r.Range.File
	v := view{Rows: r, tree: file.Tree, target: file.Target, set: r.Range.Rows, end: r.To, cutter: &r.cutters[0]}
	if v.pages = r.columns[:len(v.tree.Leaves)]; file.Filter != nil {
		v.set, v.end = r.passed, r.testedTo
	}
	return v
}

func (r *Rows) testedView() view {
	f := r.Range.File.Filter
	v := view{Rows: r, tree: f.Tree, target: f.Target, tested: true, set: r.Range.Rows, end: r.To, cutter: &r.cutters[1]}
	for _, place := range f.Places {
		v.pages = append(v.pages, r.columns[place])
	}
	return v
}

// selectedSize is about what a Selection takes for a row of a column: its index and its levels.
const selectedSize = 6

// choose sets the rows for the next batch, at most some. If it lacks others in between, a Selection of
// at most about some bytes makes their pages.
func (v *view) choose(q backend.Queue, s *measure.Selection, most, size int64) error {
	if v.count = min(v.set.Count(v.From, v.end), most); v.count == 0 {
		return nil
	}
	rank := v.set.Rank(v.From)
	first := v.set.Row(rank)
	for last := v.set.Row(rank+v.count-1) + 1; last-first > v.count; last = v.set.Row(rank+v.count-1) + 1 {
		if last-first > selection.MaxRows { // This bounds the bitmap.
			v.count = v.set.Count(first, first+selection.MaxRows)
			continue
		}
		if most := max(size/selectedSize/int64(max(len(v.tree.Leaves), 1)), 1); v.count > most {
			v.count = most
			continue
		}
		segments, spelled, err := v.segments(q, first, last)
		if err != nil {
			return err
		}
		if spelled <= min(size, 1<<30) {
			v.pages, v.first, v.cutter = s.Add(segments, v.set, first, last), 0, new(measure.Cutter)
			return nil
		}
		v.count /= 2
	}
	v.first = first
	return nil
}

// endAfter returns the row up to which the view is done after some more of its rows.
func (v *view) endAfter(rows int64) int64 {
	if rows == v.set.Count(v.From, v.end) {
		return v.end
	}
	return v.set.Row(v.set.Rank(v.From) + rows)
}

// segments returns the pages of rows [first, last) as a Selection takes them, and how many bytes it will write out.
func (v *view) segments(q backend.Queue, first, last int64) (columns [][]measure.Segment, spelled int64, _ error) {
	inOrder := make([][]*measure.Page, len(v.pages))
	for i, column := range v.pages {
		if slices.ContainsFunc(column, (*measure.Page).InOrder) {
			inOrder[i] = column
		}
	}
	columns, err := measure.Cut(q, []measure.Part{{Cutter: v.cutter, Columns: inOrder, From: first, To: last}})
	if err != nil {
		return nil, 0, err
	}
	for i, column := range v.pages {
		for k := range columns[i] {
			if s := &columns[i][k]; s.Page.InOrder() {
				spelled += int64(min(s.Bytes(), 1<<32))
			} else {
				*s = measure.Segment{Page: s.Page, To: s.Page.End}
			}
		}
		if inOrder[i] != nil {
			continue
		}
		column = after(column, first)
		columns[i] = make([]measure.Segment, 0, len(column))
		for k := 0; k < len(column) && column[k].FirstRow <= last; k++ {
			columns[i] = append(columns[i], measure.Segment{Page: column[k], To: column[k].End})
		}
	}
	return columns, spelled, nil
}
