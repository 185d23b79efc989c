// Package hostcopy copies Arrow arrays between host memory and a device.
package hostcopy

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/pqgpu/parquet-gpu/internal/arrays/builder"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/stages/bits"
	"github.com/pqgpu/parquet-gpu/internal/stages/gather"
)

// Upload copies a host record to the queue's device, and waits. Of a sliced
// record it copies only the slice. After an error the queue must be closed.
func Upload(q backend.Queue, record arrow.RecordBatch) (*column.Batch, error) {
	u := uploader{builder.Builder{Queue: q}}
	batch := &column.Batch{Schema: record.Schema(), Rows: record.NumRows(), Device: q.Device()}
	for i, host := range record.Columns() {
		a, err := u.rows(host.Data(), 0, batch.Rows)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", record.ColumnName(i), err)
		}
		batch.Columns = append(batch.Columns, a)
	}
	var err error
	if batch.Block, err = u.Finish(); err != nil {
		return nil, err
	}
	return batch, nil
}

// UploadArray is Upload for one array.
func UploadArray(q backend.Queue, host arrow.Array) (*column.Array, error) {
	u := uploader{builder.Builder{Queue: q}}
	a, err := u.rows(host.Data(), 0, int64(host.Len()))
	if err != nil {
		return nil, err
	}
	if _, err := u.Finish(); err != nil {
		return nil, err
	}
	return a, nil
}

// UploadBytes is Upload for one buffer, which it does not pad.
func UploadBytes(q backend.Queue, data []byte) (held column.Held, err error) {
	u := uploader{builder.Builder{Queue: q}}
	u.send(&held.Buffer, int64(len(data)), data)
	held.Device = q.Device()
	held.Block, err = u.Finish()
	return held, err
}

type uploader struct{ builder.Builder }

// rows plans a copy of rows [from, to) of host data.
func (u *uploader) rows(host arrow.ArrayData, from, to int64) (*column.Array, error) {
	l, err := column.LayoutOf(host.DataType())
	if err != nil {
		return nil, err
	}
	if to > int64(host.Len()) {
		return nil, fmt.Errorf("a %s array has %d elements, and needs %d", host.DataType(), host.Len(), to)
	}
	a := u.Array(host.DataType(), to-from, l)
	if l.Kind == column.NullKind {
		return a, nil
	}
	if l.Kind == column.ViewKind {
		a.Buffers = make([]column.Buffer, max(len(host.Buffers()), column.DataBuffers))
	}
	from, to = from+int64(host.Offset()), to+int64(host.Offset())
	if err := u.validity(a, host, from); err != nil {
		return nil, err
	}
	if err := u.values(a, l, host, from, to); err != nil {
		return nil, err
	}
	return a, u.dictionary(a, host)
}

func (u *uploader) validity(a *column.Array, host arrow.ArrayData, from int64) error {
	if len(hostBuffer(host, column.ValidityBuffer)) == 0 {
		return nil
	}
	bitmap, err := hostBitmap(host, column.ValidityBuffer, from, a.Len)
	if err != nil {
		return err
	}
	if a.Nulls = a.Len - int64(bitutil.CountSetBits(bitmap, 0, int(a.Len))); a.Nulls > 0 {
		u.send(&a.Buffers[column.ValidityBuffer], bits.Size(a.Len), bitmap)
	}
	return nil
}

// values plans all but the validity. From and to count from the start of the
// host's buffers, and so of its children.
func (u *uploader) values(a *column.Array, l column.Layout, host arrow.ArrayData, from, to int64) (err error) {
	switch l.Kind {
	case column.BoolKind:
		bitmap, err := hostBitmap(host, column.ValuesBuffer, from, a.Len)
		u.send(&a.Buffers[column.ValuesBuffer], bits.Size(a.Len), bitmap)
		return err
	case column.FixedKind:
		return u.bytes(a, host, column.ValuesBuffer, from*l.Width, to*l.Width)
	case column.ViewKind:
		return u.views(a, host, from, to)
	case column.BinaryKind, column.ListKind:
		if from, to, err = u.offsets(a, l.Width, host, from, to); err != nil {
			return err
		}
		if l.Kind == column.BinaryKind {
			return u.bytes(a, host, column.BytesBuffer, from, to)
		}
	default:
		from, to = from*l.Width, to*l.Width
	}
	for _, data := range host.Children() {
		child, err := u.rows(data, from, to)
		if err != nil {
			return err
		}
		a.Children = append(a.Children, child)
	}
	return nil
}

func (u *uploader) dictionary(a *column.Array, host arrow.ArrayData) (err error) {
	if column.Storage(a.Type).ID() != arrow.DICTIONARY {
		return nil
	}
	values, _ := host.Dictionary().(*array.Data)
	if values == nil {
		return errors.New("a dictionary array has no dictionary")
	}
	a.Dictionary, err = u.rows(values, 0, int64(values.Len()))
	return err
}

// offsets plans offsets that start at zero, and returns the range that they span.
func (u *uploader) offsets(a *column.Array, width int64, host arrow.ArrayData, from, to int64) (first, last int64, err error) {
	data := make([]byte, width) // An empty host array may have no offsets at all.
	if from < to {
		if data, err = hostBytes(host, column.OffsetsBuffer, from*width, (to+1)*width); err != nil {
			return 0, 0, err
		}
	}
	if width == 4 {
		data, first, last, err = rebased(arrow.GetData[int32](data))
	} else {
		data, first, last, err = rebased(arrow.GetData[int64](data))
	}
	u.send(&a.Buffers[column.OffsetsBuffer], int64(len(data)), data)
	return first, last, err
}

// rebased also checks the offsets, since Slice and the users' kernels trust them.
func rebased[T int32 | int64](offsets []T) (data []byte, first, last int64, err error) {
	moved := make([]T, len(offsets))
	var previous T
	for i, offset := range offsets {
		if offset < previous {
			return nil, 0, 0, fmt.Errorf("offset %d is %d, which is below %d", i, offset, previous)
		}
		moved[i], previous = offset-offsets[0], offset
	}
	return kernel.Bytes(moved), int64(offsets[0]), int64(previous), nil
}

// views plans a copy of some views, which it checks since the users' kernels trust them, and of all data buffers.
func (u *uploader) views(a *column.Array, host arrow.ArrayData, from, to int64) error {
	data, err := hostBytes(host, column.ViewsBuffer, from*gather.ViewSize, to*gather.ViewSize)
	if err != nil {
		return err
	}
	validity := hostBuffer(host, column.ValidityBuffer)
	for i, view := range kernel.As[gather.View](data) {
		held := hostBuffer(host, column.DataBuffers+int(view.Buffer))
		outside := view.Length > gather.InlineSize && int64(view.Offset)+int64(view.Length) > int64(len(held))
		if outside && (len(validity) == 0 || bitutil.BitIsSet(validity, int(from)+i)) {
			return fmt.Errorf("view %d of a %s array points outside its data buffers", i, host.DataType())
		}
	}
	u.send(&a.Buffers[column.ViewsBuffer], int64(len(data)), data)
	for i := column.DataBuffers; i < len(a.Buffers); i++ {
		u.send(&a.Buffers[i], int64(len(hostBuffer(host, i))), hostBuffer(host, i))
	}
	return nil
}

func (u *uploader) bytes(a *column.Array, host arrow.ArrayData, i int, from, to int64) error {
	data, err := hostBytes(host, i, from, to)
	u.send(&a.Buffers[i], to-from, data)
	return err
}

func (u *uploader) send(buffer *column.Buffer, size int64, padded []byte) {
	u.Reserve(buffer, size, int64(len(padded)))
	u.Later(func() error { return backend.Upload(u.Queue, buffer.Data, padded) })
}

func hostBuffer(host arrow.ArrayData, i int) []byte {
	if buffers := host.Buffers(); i < len(buffers) && buffers[i] != nil {
		return buffers[i].Bytes()
	}
	return nil
}

func hostBytes(host arrow.ArrayData, i int, from, to int64) ([]byte, error) {
	data := hostBuffer(host, i)
	switch {
	case from == to:
		return nil, nil
	case to > int64(len(data)):
		return nil, fmt.Errorf("buffer %d of a %s array has %d bytes, and needs %d", i, host.DataType(), len(data), to)
	}
	return data[from:to], nil
}

// hostBitmap returns a padded copy of length bits.
func hostBitmap(host arrow.ArrayData, i int, from, length int64) ([]byte, error) {
	if length == 0 {
		return nil, nil
	}
	data, err := hostBytes(host, i, from/8, bits.Size(from+length))
	if err != nil {
		return nil, err
	}
	padded := make([]byte, bits.PaddedSize(length))
	bitutil.CopyBitmap(data, int(from%8), int(length), padded, 0)
	return padded, nil
}
