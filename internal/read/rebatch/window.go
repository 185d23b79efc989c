package rebatch

import (
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/read/decode"
)

// Window is a Source of rows [From, To) of another.
type Window struct {
	Source
	From, To int64 // counted from the source's next row
	// Stop is called once no row is left. The source's Next must then give the error that marks the end.
	Stop      func()
	Allocator memory.Allocator
}

// Next returns the next output, which the caller must release.
func (w *Window) Next() (decode.Output, error) {
	for {
		output, err := w.Source.Next()
		if err != nil {
			return output, err
		}
		in := &input{Output: output, sizes: sizesOf(output)}
		wanted := []part{{in, min(w.From, in.rows), min(w.To, in.rows)}}
		if w.From, w.To = w.From-wanted[0].from, w.To-wanted[0].to; w.To == 0 {
			w.Stop()
		}
		if isWhole(wanted) {
			return output, nil
		}
		if wanted[0].from < wanted[0].to {
			defer output.Release()
			return w.cut(wanted)
		}
		output.Release()
	}
}

// cut copies a record, since a Rebatcher takes only those that start with their buffers.
func (w *Window) cut(parts []part) (decode.Output, error) {
	if parts[0].Batch == nil {
		record, err := copyRecord(parts, w.Allocator)
		return decode.Output{Record: record}, err
	}
	batches, err := build([][]part{parts}, nil)
	if err != nil {
		return decode.Output{}, err
	}
	return batches[0], nil
}
