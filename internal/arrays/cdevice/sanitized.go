package cdevice

import (
	"context"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/pqgpu/parquet-gpu/internal/arrays/hostcopy"
	"github.com/pqgpu/parquet-gpu/internal/arrays/sanitize"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
)

// sanitizedTree describes an array in the form that cuDF assumes, and keeps any new buffers.
func (d *Data) sanitizedTree(a *column.Array) (tree, error) {
	sanitized, err := backend.WithQueue(context.Background(), a.Device, func(q backend.Queue) (*column.Array, error) {
		return sanitize.Array(q, a)
	})
	if err != nil {
		return tree{}, err
	}
	d.blocks = append(d.blocks, sanitized.Block)
	return d.deviceTree(sanitized), nil
}

// sanitizedHostTree is sanitizedTree for a copy of a host array.
func (d *Data) sanitizedHostTree(host arrow.Array) (tree, error) {
	a, err := backend.WithQueue(context.Background(), backend.CPU(), func(q backend.Queue) (*column.Array, error) {
		return hostcopy.UploadArray(q, host)
	})
	if err != nil {
		return tree{}, err
	}
	defer a.Block.Release()
	return d.sanitizedTree(a)
}

// isSanitized reports whether host data surely needs nothing of package sanitize, which
// spares it the copy.
func isSanitized(a arrow.ArrayData) bool {
	l, err := column.LayoutOf(a.DataType())
	if err != nil || a.Len() > math.MaxInt32 || column.Storage(a.DataType()).ID() == arrow.DICTIONARY {
		return false
	}
	switch l.Kind {
	case column.StructKind:
		if hostNulls(a) > 0 {
			return false
		}
	case column.BinaryKind, column.ListKind:
		if hostNulls(a) > 0 && !nullsAreEmpty(a, int(l.Width)) {
			return false
		}
	}
	for _, child := range a.Children() {
		if !isSanitized(child) {
			return false
		}
	}
	return true
}

func nullsAreEmpty(a arrow.ArrayData, width int) bool {
	validity, offsets := a.Buffers()[column.ValidityBuffer].Bytes(), a.Buffers()[column.OffsetsBuffer].Bytes()
	for i := a.Offset(); i < a.Offset()+a.Len(); i++ {
		if bitutil.BitIsNotSet(validity, i) && string(offsets[i*width:][:width]) != string(offsets[(i+1)*width:][:width]) {
			return false
		}
	}
	return true
}
