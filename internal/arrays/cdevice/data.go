package cdevice

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/arrays/hostcopy"
	"github.com/pqgpu/parquet-gpu/internal/arrays/tensor"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
)

// Data is an array or a batch on its way to a consumer. It has a reference to its
// buffers, which its structs share.
type Data struct {
	field    arrow.Field
	gpu      *cuda.Device                // or nil for the CPU
	describe func(Options) (tree, error) // is called once, and may add buffers

	exported atomic.Bool // a consumer has had the buffers
	refs     atomic.Int64
	pins     runtime.Pinner
	blocks   []*backend.Block // that it has references to
	host     func()           // releases its host arrays, or is nil
	options  Options          // of its export
	slab     []uintptr        // the C memory of all its structs but the first, or nil
}

// tree is an Array in Go memory.
type tree struct {
	length, nulls, offset int64
	buffers               []uintptr
	children              []tree
	dictionary            *tree
	dataSize              *int64 // of strings or binaries with offsets, or nil

	field  arrow.Field
	device *column.Array   // what it describes, if that is on a device
	host   arrow.ArrayData // or if it is a host array
}

// name gives a tree and those below it their fields.
func (t *tree) name(field arrow.Field) {
	t.field = field
	for i, child := range schema.Children(column.Storage(field.Type)) {
		t.children[i].name(child)
	}
	if t.dictionary != nil {
		t.dictionary.name(arrow.Field{Type: column.Storage(field.Type).(*arrow.DictionaryType).ValueType, Nullable: true})
	}
}

// column returns the array with a reference to its block. There is none for a host record, or a slice of a host array.
func (t *tree) column() tensor.Column {
	c := tensor.Column{Field: t.field, Array: t.device}
	if t.device != nil {
		t.device.Block.Retain()
	} else if t.host != nil && hostcopy.CanView(t.host) {
		c.Array = hostcopy.ViewArray(t.host, backend.NewBlock())
	}
	return c
}

func (t *tree) toHost() (arrow.ArrayData, error) {
	if t.device != nil {
		return backend.WithQueue(context.Background(), t.device.Device, func(q backend.Queue) (arrow.ArrayData, error) {
			return hostcopy.DownloadData(q, t.device, memory.DefaultAllocator)
		})
	} else if t.host != nil {
		t.host.Retain()
		return t.host, nil
	}
	columns := make([]arrow.ArrayData, len(t.children))
	for i := range columns {
		var err error
		if columns[i], err = t.children[i].toHost(); err != nil {
			return nil, err
		}
		defer columns[i].Release()
	}
	return array.NewData(t.field.Type, int(t.length), []*memory.Buffer{nil}, columns, 0, 0), nil
}

// inBlock returns data with a reference to a block of a device.
func inBlock(field arrow.Field, device backend.Device, block *backend.Block) *Data {
	d := &Data{field: field, blocks: []*backend.Block{block.Retain()}}
	d.gpu, _ = backend.CUDA(device)
	d.refs.Store(1)
	return d
}

func onHost(field arrow.Field, release func()) *Data {
	d := &Data{field: field, host: release}
	d.refs.Store(1)
	return d
}

// OfArray returns an array, as a field with no name.
func OfArray(a *column.Array) *Data { return ofArray(arrow.Field{Type: a.Type, Nullable: true}, a) }

// OfBatch returns a batch, as a struct array.
func OfBatch(b *column.Batch) *Data { return ofBatch(batchField(b.Schema), b) }

func ofBatch(field arrow.Field, b *column.Batch) *Data {
	noValidity := []column.Buffer{{}}
	return ofArray(field, &column.Array{
		Type: field.Type, Len: b.Rows, Buffers: noValidity, Children: b.Columns, Device: b.Device, Block: b.Block,
	})
}

func ofArray(field arrow.Field, a *column.Array) *Data {
	d := inBlock(field, a.Device, a.Block)
	d.describe = func(options Options) (tree, error) {
		if options.CuDF {
			return d.sanitizedTree(a)
		}
		return d.deviceTree(a), nil
	}
	return d
}

// ofRecord returns a host record, as a struct array.
func ofRecord(field arrow.Field, record arrow.RecordBatch) *Data {
	record.Retain()
	d := onHost(field, record.Release)
	d.describe = func(options Options) (root tree, err error) {
		root = tree{length: record.NumRows(), buffers: []uintptr{0}, children: make([]tree, record.NumCols())}
		for i, c := range record.Columns() {
			if !options.CuDF || isSanitized(c.Data()) {
				root.children[i] = d.hostTree(c.Data())
			} else if root.children[i], err = d.sanitizedHostTree(c); err != nil {
				return root, inField(record.Schema().Field(i), err)
			}
		}
		return root, nil
	}
	return d
}

func (d *Data) deviceTree(a *column.Array) tree {
	t := tree{length: a.Len, nulls: a.Nulls, device: a, buffers: make([]uintptr, 0, len(a.Buffers))}
	for _, buffer := range a.Buffers {
		if d.gpu == nil && buffer.Data != 0 {
			d.pins.Pin(buffer.HostPointer())
		}
		t.buffers = append(t.buffers, buffer.Address(a.Device))
	}
	if arrow.IsBaseBinary(column.Storage(a.Type).ID()) {
		t.dataSize = &a.Buffers[column.DataBuffers].Size
	} else if schema.IsView(column.Storage(a.Type)) {
		t.buffers = append(t.buffers, sizes(d, a.Buffers[column.DataBuffers:], func(b column.Buffer) int64 { return b.Size }))
	}
	t.children = make([]tree, len(a.Children))
	for i, child := range a.Children {
		t.children[i] = d.deviceTree(child)
	}
	if a.Dictionary != nil {
		t.dictionary = new(d.deviceTree(a.Dictionary))
	}
	return t
}

func (d *Data) hostTree(a arrow.ArrayData) tree {
	t := tree{length: int64(a.Len()), offset: int64(a.Offset()), host: a}
	kind := column.Storage(a.DataType()).ID()
	if kind == arrow.NULL { // In C it has no place for a validity bitmap.
		t.nulls = t.length
		return t
	}
	t.buffers = []uintptr{0}
	if validity := a.Buffers()[0]; validity != nil && validity.Len() > 0 {
		t.buffers[0], t.nulls = d.pin(validity), hostNulls(a)
	}
	if kind != arrow.STRUCT && kind != arrow.FIXED_SIZE_LIST {
		for _, buffer := range a.Buffers()[1:] {
			t.buffers = append(t.buffers, d.pin(buffer))
		}
	}
	if arrow.IsBaseBinary(kind) {
		t.dataSize = new(hostSize(a.Buffers()[column.DataBuffers]))
	} else if schema.IsView(column.Storage(a.DataType())) {
		t.buffers = append(t.buffers, sizes(d, a.Buffers()[column.DataBuffers:], hostSize))
	}
	for _, child := range a.Children() {
		t.children = append(t.children, d.hostTree(child))
	}
	if kind == arrow.DICTIONARY {
		t.dictionary = new(d.hostTree(a.Dictionary()))
	}
	return t
}

// exportOf returns the owner of an array, or of any child, that this package has exported.
func exportOf(a *Array) (*owner, error) {
	if a == nil || a.Release == 0 || a.Release != callbacks.ReleaseArray || ownerOf(a.PrivateData) == nil {
		return nil, errors.New("the array is not one that this library has given and that has yet to be released")
	}
	return ownerOf(a.PrivateData), nil
}

// DataSize returns the bytes in the data buffer of an exported array of strings or binaries.
func DataSize(a *Array) (int64, error) {
	o, err := exportOf(a)
	if err != nil {
		return 0, err
	}
	if o.tree.dataSize == nil {
		return 0, fmt.Errorf("%w: only strings and binaries with offsets have one data buffer", errors.ErrUnsupported)
	}
	return *o.tree.dataSize, nil
}

// sizes returns the last buffer of a view array, which only the C data interface has. It is in
// host memory whatever the device, since that is where Arrow C++ writes and reads it.
func sizes[T any](d *Data, buffers []T, sizeOf func(T) int64) uintptr {
	all := make([]int64, len(buffers))
	for i, buffer := range buffers {
		all[i] = sizeOf(buffer)
	}
	return d.pin(memory.NewBufferBytes(arrow.GetBytes(all)))
}

func hostSize(buffer *memory.Buffer) int64 {
	if buffer == nil {
		return 0
	}
	return int64(buffer.Len())
}

// hostNulls counts the nulls of a slice for which arrow-go has -1. The spec allows
// that number, but cuDF takes it to mean none.
func hostNulls(a arrow.ArrayData) int64 {
	validity := a.Buffers()[0]
	switch {
	case validity == nil || validity.Len() == 0:
		return 0
	case a.NullN() >= 0:
		return int64(a.NullN())
	}
	return int64(a.Len() - bitutil.CountSetBits(validity.Bytes(), a.Offset(), a.Len()))
}

// zeros stands in for an empty buffer. arrow-go lets an empty array go without
// offsets, where C needs one.
var zeros = new([8]int64)

func (d *Data) pin(buffer *memory.Buffer) uintptr {
	start := unsafe.Pointer(zeros)
	if buffer != nil && buffer.Len() > 0 {
		start = unsafe.Pointer(&buffer.Bytes()[0])
	}
	d.pins.Pin(start)
	return uintptr(start)
}

func (d *Data) deviceType() int32 {
	if d.gpu == nil {
		return DeviceCPU
	}
	return DeviceCUDA
}

// release drops a reference. The interface has no way for a consumer to name its
// streams, and one with a garbage collector releases with kernels still queued. So
// the memory stays until the work of the whole device so far is done.
func (d *Data) release() {
	if d.refs.Add(-1) != 0 {
		return
	}
	d.pins.Unpin()
	if d.slab != nil {
		free(d.slab)
	}
	for _, block := range d.blocks {
		if d.gpu != nil && d.exported.Load() {
			block.Lend(d.gpu)
		}
		block.Release()
	}
	if d.host != nil {
		d.host()
	}
}
