package hostcopy

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
)

// View is the inverse of Download on the CPU. It copies nothing, and so takes only a record that
// Download has returned.
func View(record arrow.RecordBatch) *column.Batch {
	batch := &column.Batch{Schema: record.Schema(), Rows: record.NumRows(), Device: backend.CPU(), Block: backend.NewBlock()}
	for _, host := range record.Columns() {
		batch.Columns = append(batch.Columns, ViewArray(host.Data(), batch.Block))
	}
	return batch
}

// CanView reports whether ViewArray takes an array.
func CanView(data arrow.ArrayData) bool {
	return data.Offset() == 0 && data.NullN() >= 0 && !slices.ContainsFunc(data.Children(), func(c arrow.ArrayData) bool { return !CanView(c) })
}

// ViewArray is View for one array, whose buffers a block is to keep.
func ViewArray(data arrow.ArrayData, block *backend.Block) *column.Array {
	if data.Offset() != 0 || data.NullN() < 0 {
		panic("hostcopy: a view of a slice")
	}
	a := &column.Array{Type: data.DataType(), Len: int64(data.Len()), Nulls: int64(data.NullN()), Device: backend.CPU(), Block: block}
	if data.DataType().Layout().Buffers[0].Kind == arrow.KindAlwaysNull {
		return a
	}
	for _, host := range data.Buffers() {
		var buffer column.Buffer
		if host != nil {
			buffer = column.Buffer{Data: block.Adopt(host), Size: int64(host.Len())}
		}
		a.Buffers = append(a.Buffers, buffer)
	}
	for _, child := range data.Children() {
		a.Children = append(a.Children, ViewArray(child, block))
	}
	if dictionary, _ := data.Dictionary().(*array.Data); dictionary != nil {
		a.Dictionary = ViewArray(dictionary, block)
	}
	return a
}
