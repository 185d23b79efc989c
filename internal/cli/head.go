package cli

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// head gives the first rows of a reader whose length is not known. Call drop at the end.
type head struct {
	array.RecordReader
	left int64
	cut  arrow.RecordBatch // the last record, if the limit fell inside it
	more bool              // rows were left out
	// peek says to look for a record after the limit, so that more is exact.
	peek bool
}

func (h *head) Next() bool {
	h.drop()
	if h.left == 0 {
		h.more = h.more || h.peek && h.RecordReader.Next()
		return false
	}
	if !h.RecordReader.Next() {
		return false
	}
	record := h.RecordReader.RecordBatch()
	if record.NumRows() > h.left {
		h.cut, h.more = record.NewSlice(0, h.left), true
	}
	h.left -= min(record.NumRows(), h.left)
	return true
}

func (h *head) RecordBatch() arrow.RecordBatch {
	if h.cut != nil {
		return h.cut
	}
	return h.RecordReader.RecordBatch()
}

func (h *head) drop() {
	if h.cut != nil {
		h.cut.Release()
		h.cut = nil
	}
}
