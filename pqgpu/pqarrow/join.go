package pqarrow

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/arrays/hostcopy"
	"github.com/pqgpu/parquet-gpu/internal/arrays/slice"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
)

// piece is slots [from, to) of an array that the engine has made.
type piece struct {
	data     arrow.ArrayData
	from, to int
}

// joining says how pieces become one array. One piece shares its values with the result, and several are copied.
//
// array.NewSlice would not do for one piece. arrow-go's reader never gives an array
// with an offset, or a child longer than its parent needs, and programs rely on that:
// iceberg-go reuses a struct's validity bitmap from its first bit.
type joining struct {
	mem        memory.Allocator
	alwaysCopy bool // share nothing but dictionaries
	// unify gives even one piece's dictionaries each entry once, as arrow-go has them. The
	// engine's own list every value of a page that has no indices.
	unify bool
}

// join returns some pieces, end to end, as data of a type that has their layout but for the width of
// dictionary indices. With a nil type it keeps theirs.
func (j joining) join(t arrow.DataType, pieces []piece) (arrow.ArrayData, error) {
	if len(pieces) == 0 {
		return empty(t), nil
	}
	block, q, rows := backend.NewBlock(), backend.HostQueue(context.Background()), make([]slice.Rows, len(pieces))
	defer block.Release()
	for i, p := range pieces {
		viewed := hostcopy.ViewArray(p.data, block)
		rows[i] = slice.Rows{Batch: &column.Batch{Rows: viewed.Len, Columns: []*column.Array{viewed}, Block: block}, From: int64(p.from), To: int64(p.to)}
	}
	joined, err := slice.Join(q, slice.Options{Allocator: j.mem, KeepUnused: true, AlwaysUnify: j.unify}, rows)
	if err != nil {
		return nil, err
	}
	defer joined[0].Block.Release()
	a := joined[0].Columns[0]
	if t != nil {
		if err := j.conform(a, t, joined[0].Block, j.alwaysCopy && len(pieces) == 1); err != nil {
			return nil, err
		}
	}
	data, err := hostcopy.DownloadData(q, a, j.mem)
	if err == nil && len(pieces) == 1 && !j.unify {
		shareDictionaries(data, pieces[0].data)
	}
	return data, err
}

// shareDictionaries gives a slice the very dictionaries of its whole, as in arrow-go, whose IPC writer so knows them.
func shareDictionaries(slice, whole arrow.ArrayData) {
	if schema.Storage(whole.DataType()).ID() == arrow.DICTIONARY {
		slice.(*array.Data).SetDictionary(whole.Dictionary())
	}
	for i, child := range slice.Children() {
		shareDictionaries(child, whole.Children()[i])
	}
}

func empty(t arrow.DataType) *array.Data {
	storage, buffers := schema.Storage(t), []*memory.Buffer{nil}
	for range len(storage.Layout().Buffers) - 1 {
		// It has the one offset, and room for any value: arrow-go makes a pointer to the first, which the race detector checks.
		buffers = append(buffers, memory.NewBufferBytes(make([]byte, arrow.Int64SizeBytes, backend.Alignment)))
	}
	var children []arrow.ArrayData
	for _, field := range schema.Children(storage) {
		children = append(children, empty(field.Type))
	}
	data := array.NewData(t, 0, buffers, children, 0, 0)
	if dictionary, ok := storage.(*arrow.DictionaryType); ok {
		data.SetDictionary(empty(dictionary.ValueType))
	}
	return data
}

// conform gives an array and those below it their final types. With a copy they lose their
// block, by which the download would know their buffers and share them.
func (j joining) conform(a *column.Array, t arrow.DataType, block *backend.Block, copied bool) error {
	if a.Type = t; copied {
		a.Block = nil
	}
	if dictionary, ok := schema.Storage(t).(*arrow.DictionaryType); ok {
		a.Dictionary.Type = dictionary.ValueType
		return j.resizeIndices(a, dictionary.IndexType, block)
	}
	for i, field := range schema.Children(schema.Storage(t)) {
		if err := j.conform(a.Children[i], field.Type, block, copied); err != nil {
			return err
		}
	}
	return nil
}

// resizeIndices turns the engine's 32-bit indices into those of a type that a file's stored schema asks for.
func (j joining) resizeIndices(a *column.Array, t arrow.DataType, block *backend.Block) error {
	width := t.(arrow.FixedWidthDataType).Bytes()
	bits := min(8*width, 32)
	if bits == 32 || arrow.IsSignedInteger(t.ID()) {
		bits--
	}
	if a.Dictionary.Len > 1<<bits {
		return fmt.Errorf("%w: its dictionary has %d entries and %v indices", slice.ErrTooLarge, a.Dictionary.Len, t)
	}
	if width == 4 {
		return nil
	}
	out := hostmem.NewBuffer(j.mem, max(int(a.Len)*width, 1))
	defer out.Release()
	var wide [8]byte
	for i, index := range kernel.Ptr[uint32](a.Buffers[column.ValuesBuffer].Data).Slice(int(a.Len)) {
		binary.LittleEndian.PutUint32(wide[:], index)
		copy(out.Bytes()[i*width:], wide[:width])
	}
	a.Buffers[column.ValuesBuffer], a.Block = column.Buffer{Data: block.Adopt(out), Size: a.Len * int64(width)}, block
	return nil
}
