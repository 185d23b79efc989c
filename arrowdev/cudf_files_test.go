//go:build linux && (amd64 || arm64) && !nogpu

package arrowdev_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/ebitengine/purego"

	"github.com/pqgpu/parquet-gpu/arrowdev"
	"github.com/pqgpu/parquet-gpu/internal/arrays/cdevice"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// Records are exported on the CPU, and batches on the GPU.
func TestRandomFilesAreExportedAsCuDFAssumes(t *testing.T) {
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		plain, forCuDF := newConsumer(t, device), newConsumer(t, device)
		for seed := range uint64(60) {
			written := columntest.Must(randomfile.New(seed, 300))
			file := columntest.Must(pqgpu.OpenReader(kerneltest.Context(t), bytes.NewReader(written.Bytes), int64(len(written.Bytes))))
			var dictionaries []string
			for r := rand.New(rand.NewPCG(seed, 1)); dictionaries == nil && r.IntN(10) > 0; {
				dictionaries = written.Select(r).Dictionaries
			}
			for _, field := range written.Schema().Fields() {
				options := []pqgpu.ReadOption{pqgpu.WithColumns(field.Name), pqgpu.WithDictionaries(dictionaries...)}
				if got := forCuDF.read(file, options, arrowdev.WithCuDFTypes()); got != nil {
					for i, want := range plain.read(file, options) {
						if !sameValues(got[i], 0, want, 0, want.Len()) {
							t.Errorf("seed %d, batch %d:\n got %v\nwant %v", seed, i, got[i], want)
						}
					}
				}
			}
			check(file.Close())
		}
		if len(forCuDF.faults) > 0 {
			t.Errorf("cuDF would be misled: %v", forCuDF.faults)
		}
		if plain.faults[validBelowNull] == 0 || plain.faults[repeatedValue] == 0 {
			t.Errorf("the files are too plain to need the option: %v", plain.faults)
		}
	})
}

const (
	validBelowNull = "a valid field of a null struct"
	repeatedValue  = "a repeated value in a dictionary"
)

// consumer copies exported arrays to the host, and counts what cuDF would misread in them.
type consumer struct {
	*testing.T
	stream *cuda.Stream // or nil on the CPU
	faults map[string]int
}

func newConsumer(t *testing.T, device backend.Device) *consumer {
	c := &consumer{T: t, faults: map[string]int{}}
	if gpu, ok := backend.CUDA(device); ok {
		c.stream = columntest.Must(gpu.NewStream())
		t.Cleanup(func() { check(c.stream.Close()) })
	}
	return c
}

// read returns the batches of a read's one column, or nil if its type cannot be exported.
func (c *consumer) read(file *pqgpu.File, read []pqgpu.ReadOption, export ...arrowdev.ExportOption) (batches []arrow.Array) {
	var reader arrowdev.Reader
	if c.stream != nil {
		reader = columntest.Must(file.Batches(c.Context(), read...))
	} else {
		reader = columntest.Must(file.Records(c.Context(), append(read, pqgpu.WithBackend(pqgpu.CPU))...))
	}
	defer reader.Release()
	stream, schema, out := new(cdevice.Stream), new(cdevice.Schema), new(cdevice.DeviceArray)
	err := arrowdev.ExportStream(reader, unsafe.Pointer(stream), export...)
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	check(err)
	defer func() { purego.SyscallN(stream.Release, uintptr(unsafe.Pointer(stream))) }()
	purego.SyscallN(stream.GetSchema, uintptr(unsafe.Pointer(stream)), uintptr(unsafe.Pointer(schema)))
	defer func() { purego.SyscallN(schema.Release, uintptr(unsafe.Pointer(schema))) }()
	for {
		if code, _, _ := purego.SyscallN(stream.GetNext, uintptr(unsafe.Pointer(stream)), uintptr(unsafe.Pointer(out))); int32(code) != 0 {
			c.Fatalf("%v: get_next returned %d", reader.Schema(), int32(code))
		}
		if out.Array.Release == 0 {
			return batches
		}
		batches = append(batches, array.MakeFromData(c.copy(reader.Schema().Field(0).Type, *out.Array.Children, *schema.Children)))
		purego.SyscallN(out.Array.Release, uintptr(unsafe.Pointer(out)))
	}
}

func (c *consumer) buffer(a *cdevice.Array, i int, size int64) *memory.Buffer {
	address, data := &unsafe.Slice(a.Buffers, a.NumBuffers)[i], make([]byte, size)
	switch {
	case *address == 0:
		return nil
	case c.stream != nil:
		check(errors.Join(c.stream.Download(data, uint64(*address)), c.stream.Sync()))
	default:
		copy(data, unsafe.Slice(*(**byte)(unsafe.Pointer(address)), size))
	}
	return memory.NewBufferBytes(data)
}

// copy takes the reader's type, whose layout the option does not change.
func (c *consumer) copy(t arrow.DataType, a *cdevice.Array, schema *cdevice.Schema) *array.Data {
	t = column.Storage(t)
	l, n := columntest.Must(column.LayoutOf(t)), a.Length
	buffers := []*memory.Buffer{nil}
	if l.Kind != column.NullKind {
		buffers[0] = c.buffer(a, 0, (n+7)/8)
	}
	switch l.Kind {
	case column.BoolKind:
		buffers = append(buffers, c.buffer(a, 1, (n+7)/8))
	case column.FixedKind:
		buffers = append(buffers, c.buffer(a, 1, n*l.Width))
	case column.ListKind, column.BinaryKind:
		buffers = append(buffers, c.buffer(a, 1, (n+1)*l.Width))
	}
	if l.Kind == column.BinaryKind { // The files are small, so an offset's low half is all of it.
		buffers = append(buffers, c.buffer(a, 2, int64(arrow.GetData[int32](buffers[1].Bytes())[n*l.Width/4])))
	}
	var children []arrow.ArrayData
	for i, child := range unsafe.Slice(a.Children, a.NumChildren) {
		field := t.(arrow.NestedType).Fields()[i]
		children = append(children, c.copy(field.Type, child, unsafe.Slice(schema.Children, schema.NumChildren)[i]))
	}
	data := array.NewData(t, int(n), buffers, children, int(a.NullCount), int(a.Offset))
	if a.Dictionary != nil {
		data.SetDictionary(c.copy(t.(*arrow.DictionaryType).ValueType, a.Dictionary, schema.Dictionary))
	}
	const nullable = 2 // ARROW_FLAG_NULLABLE
	c.inspect(data, schema.Flags&nullable != 0)
	return data
}

func (c *consumer) inspect(data *array.Data, nullable bool) {
	nulls := 0
	for i := range data.Len() {
		if !isNull(data, i) {
			continue
		}
		nulls++
		for _, field := range data.Children() {
			if data.DataType().ID() == arrow.STRUCT && !isNull(field, i) {
				c.faults[validBelowNull]++
			}
		}
	}
	if nulls != data.NullN() || nulls > 0 && !nullable {
		c.faults[fmt.Sprintf("%d nulls, counted as %d, where nullable is %t", nulls, data.NullN(), nullable)]++
	}
	if data.DataType().ID() == arrow.DICTIONARY {
		values, seen := array.MakeFromData(data.Dictionary()), map[string]bool{}
		for i := range values.Len() {
			if seen[valueText(values, i)] {
				c.faults[repeatedValue]++
			}
			seen[valueText(values, i)] = true
		}
	}
}

func isNull(data arrow.ArrayData, i int) bool {
	validity := data.Buffers()[0]
	return data.DataType().ID() == arrow.NULL || validity != nil && bitutil.BitIsNotSet(validity.Bytes(), i)
}

// valueText is the same for values that cuDF takes to be equal.
func valueText(a arrow.Array, i int) string {
	switch a := a.(type) {
	case *array.Dictionary:
		return valueText(a.Dictionary(), a.GetValueIndex(i))
	case *array.Float32, *array.Float64:
		if a.ValueStr(i) == "-0" {
			return "0"
		}
	}
	return a.ValueStr(i)
}

// sameValues compares n elements from a[i] and from b[j], however their dictionaries encode them.
func sameValues(a arrow.Array, i int, b arrow.Array, j, n int) bool {
	for end := i + n; i < end; i, j = i+1, j+1 {
		if null := isNull(a.Data(), i); null != isNull(b.Data(), j) || !null && !sameValue(a, i, b, j) {
			return false
		}
	}
	return true
}

func sameValue(a arrow.Array, i int, b arrow.Array, j int) bool {
	switch a := a.(type) {
	case *array.Struct:
		for k := range a.NumField() {
			if !sameValues(a.Field(k), i, b.(*array.Struct).Field(k), j, 1) {
				return false
			}
		}
		return true
	case array.ListLike:
		from, to := a.ValueOffsets(i)
		otherFrom, otherTo := b.(array.ListLike).ValueOffsets(j)
		return to-from == otherTo-otherFrom &&
			sameValues(a.ListValues(), int(from), b.(array.ListLike).ListValues(), int(otherFrom), int(to-from))
	}
	return valueText(a, i) == valueText(b, j)
}
