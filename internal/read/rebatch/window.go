package rebatch

import (
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
)

// Window is a Source of rows [From, To) of another.
type Window struct {
	Source
	From, To int64 // counted from the source's next row
	// Stop is called once no row is left. The source's Next must then give the error that marks the end.
	Stop func()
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
		var cut []decode.Output
		if wanted[0].from < wanted[0].to {
			cut, err = build([][]part{wanted}, nil)
		}
		if output.Release(); err != nil {
			return decode.Output{}, err
		}
		if cut != nil {
			return cut[0], nil
		}
	}
}
