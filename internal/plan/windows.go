package plan

import "github.com/pqgpu/parquet-gpu/internal/host/shuffle"

// Windows says how a plan's rows are mixed once they are decoded: each window, of so many consecutive rows, by a permutation of its own.
type Windows struct {
	Rows  int64  // in each but the last
	Left  int64  // in all
	Seed  uint64 // of their permutations
	First int64  // the number of the first, which a resumed read has as the whole one does
	Limit Limit  // counts the mixed rows, and has some of each window's
}

// Skip moves on by some of the wanted rows. It returns the rows of the windows that are then behind it.
func (w *Windows) Skip(rows int64) (behind int64) {
	windows := (w.Limit.Offset + rows) / w.Rows
	if behind = windows * w.Rows; rows == w.Limit.Rows {
		behind = w.Left // Nothing is wanted of the rest.
	}
	w.Limit = Limit{Offset: (w.Limit.Offset + rows) % w.Rows, Rows: w.Limit.Rows - rows}
	w.First, w.Left = w.First+windows, w.Left-behind
	return behind
}

// Next moves on by a window. It returns the key of its permutation, and which of its mixed rows are wanted.
func (w *Windows) Next() (key uint64, from, to int64) {
	rows := min(w.Rows, w.Left)
	key = shuffle.Key(w.Seed, w.First)
	from, to = w.Limit.Cut(nil, 0, rows)
	w.First, w.Left = w.First+1, w.Left-rows
	return key, from, to
}
