package rebatch

import (
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
)

// Head is a Source of the first rows of another.
type Head struct {
	Source
	Rows int64 // that are left
	// Stop is called once no row is left. The source's Next must then give the error that marks the end.
	Stop func()
}

// Next returns the next output, which the caller must release.
func (h *Head) Next() (decode.Output, error) {
	output, err := h.Source.Next()
	if err != nil {
		return output, err
	}
	in := &input{Output: output, sizes: sizesOf(output)}
	if h.Rows -= in.rows; h.Rows > 0 {
		return output, nil
	}
	if h.Stop(); h.Rows == 0 {
		return output, nil
	}
	defer output.Release()
	cut, err := build([][]part{{{in, 0, in.rows + h.Rows}}}, nil)
	if err != nil {
		return decode.Output{}, err
	}
	return cut[0], nil
}
