package hostcopy

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
)

// Download returns a batch as a host record, after one Wait. Buffers that are
// already Arrow's (see backend.Block.Host) are shared, and the rest are copied
// into memory from mem. A nil mem is the default allocator.
func Download(q backend.Queue, batch *column.Batch, mem memory.Allocator) (arrow.RecordBatch, error) {
	records, err := DownloadAll(q, []*column.Batch{batch}, mem)
	if err != nil {
		return nil, err
	}
	return records[0], nil
}

// DownloadAll is Download for any number of batches, still with one Wait.
func DownloadAll(q backend.Queue, batches []*column.Batch, mem memory.Allocator) ([]arrow.RecordBatch, error) {
	var arrays []*column.Array
	for _, batch := range batches {
		arrays = append(arrays, batch.Columns...)
	}
	columns, err := download(q, arrays, mem)
	if err != nil {
		return nil, err
	}
	defer releaseAll(columns)
	records := make([]arrow.RecordBatch, len(batches))
	for i, batch := range batches {
		n := len(batch.Columns)
		records[i], columns = array.NewRecordBatch(batch.Schema, columns[:n], batch.Rows), columns[n:]
	}
	return records, nil
}

// DownloadArray is Download for one array.
func DownloadArray(q backend.Queue, a *column.Array, mem memory.Allocator) (arrow.Array, error) {
	arrays, err := download(q, []*column.Array{a}, mem)
	if err != nil {
		return nil, err
	}
	return arrays[0], nil
}

// DownloadData is DownloadArray without the array, whose making runs the code of extension types.
func DownloadData(q backend.Queue, a *column.Array, mem memory.Allocator) (arrow.ArrayData, error) {
	data := downloader{q, mem, map[kernel.Ptr[byte]]*memory.Buffer{}}.data(a)
	if err := q.Wait(); err != nil {
		data.Release()
		return nil, err
	}
	return data, nil
}

func download(q backend.Queue, arrays []*column.Array, mem memory.Allocator) ([]arrow.Array, error) {
	if mem == nil {
		mem = memory.DefaultAllocator
	}
	data := downloader{q, mem, map[kernel.Ptr[byte]]*memory.Buffer{}}.all(arrays)
	defer releaseAll(data)
	if err := q.Wait(); err != nil {
		return nil, err
	}
	// An array looks into its buffers when it is made, so that comes after the wait.
	hosts := make([]arrow.Array, len(data))
	for i := range data {
		hosts[i] = array.MakeFromData(data[i])
	}
	return hosts, nil
}

// downloader makes host data whose buffers are filled by the queue's next Wait.
type downloader struct {
	q      backend.Queue
	mem    memory.Allocator
	copies map[kernel.Ptr[byte]]*memory.Buffer // by their source, which columns of nulls share
}

func (d downloader) all(arrays []*column.Array) []arrow.ArrayData {
	data := make([]arrow.ArrayData, len(arrays))
	for i, a := range arrays {
		data[i] = d.data(a)
	}
	return data
}

func (d downloader) data(a *column.Array) *array.Data {
	// arrow-go gives even the null type a place for a validity bitmap.
	buffers := make([]*memory.Buffer, max(len(a.Buffers), 1))
	for i, b := range a.Buffers {
		if i != column.ValidityBuffer || a.Nulls > 0 {
			buffers[i] = d.buffer(a.Block, b)
			defer buffers[i].Release()
		}
	}
	children := d.all(a.Children)
	defer releaseAll(children)
	data := array.NewData(a.Type, int(a.Len), buffers, children, int(a.Nulls), 0)
	if a.Dictionary != nil {
		dictionary := d.data(a.Dictionary)
		defer dictionary.Release()
		data.SetDictionary(dictionary)
	}
	return data
}

func (d downloader) buffer(block *backend.Block, b column.Buffer) *memory.Buffer {
	if host := block.Host(b.Data.Mapping()); host != nil {
		return memory.SliceBuffer(host, int(b.Data-b.Data.Mapping()), int(b.Size))
	}
	if copied := d.copies[b.Data]; copied != nil && int64(copied.Len()) >= b.Size {
		return memory.SliceBuffer(copied, 0, int(b.Size))
	}
	buffer := hostmem.NewBuffer(d.mem, int(b.Size))
	d.copies[b.Data] = buffer
	d.q.Read(buffer.Bytes(), b.Data)
	return buffer
}

func releaseAll[T interface{ Release() }](items []T) {
	for _, item := range items {
		item.Release()
	}
}
