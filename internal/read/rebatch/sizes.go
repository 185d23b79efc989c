package rebatch

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
)

// sizes describes an output.
type sizes struct {
	rows, arrays, size int64
	dictionaries       int64 // the part of the size that is theirs
	// offsets has the last offset of each array that has 32-bit ones, and the length of each dictionary.
	offsets []int64
}

// Bytes returns those of an output's buffers.
func Bytes(output decode.Output) int64 { return sizesOf(output).size }

func sizesOf(output decode.Output) (s sizes) {
	if output.Batch != nil {
		s.rows = output.Batch.Rows
		for _, a := range output.Batch.Columns {
			s.addArray(a)
		}
		return s
	}
	s.rows = output.Record.NumRows()
	for _, a := range output.Record.Columns() {
		s.addData(a.Data())
	}
	return s
}

// add counts an array whose last buffer has some bytes, and whose last child or dictionary some length.
func (s *sizes) add(t arrow.DataType, lastBuffer, lastChild int64) {
	switch s.arrays++; column.Storage(t).ID() {
	case arrow.STRING, arrow.BINARY:
		s.offsets = append(s.offsets, lastBuffer)
	case arrow.LIST, arrow.MAP, arrow.DICTIONARY:
		s.offsets = append(s.offsets, lastChild)
	}
}

func (s *sizes) addArray(a *column.Array) int64 {
	var lastBuffer, lastChild int64
	for _, buffer := range a.Buffers {
		s.size, lastBuffer = s.size+buffer.Size, buffer.Size
	}
	for _, child := range a.Children {
		lastChild = s.addArray(child)
	}
	if a.Dictionary != nil {
		before := s.size
		lastChild = s.addArray(a.Dictionary)
		s.dictionaries += s.size - before
	}
	s.add(a.Type, lastBuffer, lastChild)
	return a.Len
}

func (s *sizes) addData(a arrow.ArrayData) int64 {
	var lastBuffer, lastChild int64
	for _, buffer := range a.Buffers() {
		if buffer != nil {
			s.size, lastBuffer = s.size+int64(buffer.Len()), int64(buffer.Len())
		}
	}
	for _, child := range a.Children() {
		lastChild = s.addData(child)
	}
	if dictionary, _ := a.Dictionary().(*array.Data); dictionary != nil {
		before := s.size
		lastChild = s.addData(dictionary)
		s.dictionaries += s.size - before
	}
	s.add(a.DataType(), lastBuffer, lastChild)
	return int64(a.Len())
}
