package decode

import (
	"cmp"
	"errors"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/read/assemble"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Rows is rows [From, To) of a row group, with their measured pages. It stays valid until the
// row group drops those, and needs nothing else of it that changes.
type Rows struct {
	From, To int64

	group   *RowGroup
	columns [][]*measure.Page
	cutter  measure.Cutter
	stride  int64 // the most rows to try in a batch, after one that was too large; or 0
}

// Advance passes the first n rows. It must come before the row group drops them.
func (r *Rows) Advance(n int64) {
	r.From += n
	for i, column := range r.columns {
		for len(column) > 0 && column[0].FirstRow+column[0].Rows() <= r.From {
			column = column[1:]
		}
		r.columns[i] = column
	}
}

// Cut returns the next batches of some Rows, as many as fit in size bytes together, and their
// bytes. There is at most one from each, and the first is there whatever its size.
func Cut(q backend.Queue, all []*Rows, size int64) (slices []assemble.Slice, total int64, err error) {
	for _, r := range all {
		slice, bytes, err := r.cut(q, size)
		if len(slices) > 0 && (IsDamage(err) || total+bytes > size) {
			break
		}
		if err != nil {
			return nil, 0, err
		}
		if slices, total = append(slices, slice), total+bytes; slice.Rows < r.To-r.From {
			break
		}
	}
	return slices, total, nil
}

// cut returns the first rows, as many as fit in a size and in 32-bit offsets, and their bytes.
func (r *Rows) cut(q backend.Queue, most int64) (assemble.Slice, int64, error) {
	file := r.group.file
	ready := min(r.To-r.From, file.Target.MaxRows())
	for rows := min(ready, cmp.Or(r.stride, ready)); ; {
		segments, err := r.cutter.Cut(q, r.columns, r.From, r.From+rows)
		if err != nil {
			return assemble.Slice{}, 0, err
		}
		slice := assemble.Slice{Tree: file.Tree, Target: file.Target, Rows: rows, Columns: segments}
		size, err := assemble.Measure(slice)
		if err == nil && rows == 1 {
			err = r.checkRow(size)
		}
		if err != nil {
			return slice, 0, err
		}
		// Fewer rows do not make a dictionary smaller; they only copy it more often.
		allowed := max(most, 2*size.Dictionaries)
		if rows == 1 || size.Overflow == nil && size.Bytes <= allowed {
			if r.stride > 0 && size.Bytes < allowed/2 && rows == r.stride {
				r.stride *= 2
			}
			return slice, size.Bytes, nil
		}
		// Aim a little low, since rows differ in size.
		fraction := min(0.9*float64(allowed)/float64(size.Bytes), 0.9)
		if size.Overflow != nil {
			fraction = min(fraction, 0.5)
		}
		rows = max(int64(fraction*float64(rows)), 1)
		r.stride = rows
	}
}

// checkRow refuses a single row, which cannot be split.
func (r *Rows) checkRow(size assemble.Size) error {
	if g := r.group; size.Bytes > g.limits.RowSize {
		return rowTooLarge(pages.Place{RowGroup: g.index, Page: -1, Offset: -1}, g.limits)
	}
	if size.Overflow != nil {
		return &pages.LimitError{
			Place: size.Overflow.Place, Option: limit.WithLargeOffsets,
			Detail: "one row has more bytes or elements than 32-bit offsets can count",
		}
	}
	return nil
}

// IsDamage reports whether an error is the file's, and so will happen again.
func IsDamage(err error) bool {
	return errors.As(err, new(*pages.CorruptError)) || errors.As(err, new(*pages.LimitError))
}
