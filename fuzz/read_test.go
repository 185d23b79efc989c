package fuzz

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// Every target takes a number whose low bits vary the read.
const (
	largeOffsets = 1 << iota
	asDictionaries
	smallBatches
	skipRows
	deviceBatches
	pageV2
	splitPages
	skewShift = iota // the bits from here on move a page to another alignment
)

// ways are the variations that seeds are added with, in turn.
var ways = []uint16{
	0, pageV2 | 5<<skewShift, smallBatches | skipRows | 3<<skewShift,
	largeOffsets | deviceBatches | 14<<skewShift, asDictionaries | pageV2 | smallBatches, splitPages | 7<<skewShift,
}

// An execution stays short, whatever its file claims: the limits are low, and the read
// stops after some output.
const (
	mostValues  = 1 << 15
	mostSize    = 1 << 19
	mostBatches = 6
	footerKey   = "sixteen byte key"
)

var openOptions = []pqgpu.OpenOption{
	pqgpu.WithLimits(pqgpu.Limits{
		FooterSize: mostSize, PageSize: mostSize, PageValues: mostValues, PageMemory: 8 * mostSize, RowSize: 2 * mostSize,
	}),
	pqgpu.WithDecryption(parquet.NewFileDecryptionProperties(parquet.WithFooterKey(footerKey), parquet.WithPlaintextAllowed())),
}

// check fails the test unless both backends treat a file alike and well, with each
// buffer in an allocation of its own.
func check(t *testing.T, data []byte, way uint16, options ...pqgpu.ReadOption) {
	t.Helper()
	watchLeaks(t)
	got, err := compare(kerneltest.Context(t), data, way, options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Log(got)
}

// outcome is what a read gave.
type outcome struct {
	batches []batch
	refusal error
}

// batch stands for a record.
type batch struct {
	rows, bytes int64
	checksum    uint32
}

func (o outcome) String() string { return fmt.Sprintf("batches %v, error %v", o.batches, o.refusal) }

// compare returns the outcome of reading a file. Its error is a fault of the reader.
func compare(ctx context.Context, data []byte, way uint16, options ...pqgpu.ReadOption) (outcome, error) {
	f, err := pqgpu.OpenReader(ctx, bytes.NewReader(data), int64(len(data)), openOptions...)
	if err != nil {
		return outcome{refusal: err}, unlessRefusal(err)
	}
	defer f.Close()
	if groups := len(f.Metadata().RowGroups); groups != f.NumRowGroups() {
		return outcome{}, fmt.Errorf("the footer decodes to %d row groups, and its index has %d", groups, f.NumRowGroups())
	}
	options = slices.Concat(readOptions(ctx, f, way), options)
	want, err := read(ctx, f, false, append(options, pqgpu.WithBackend(pqgpu.CPU)))
	if err != nil {
		return want, fmt.Errorf("on the CPU: %w", err)
	}
	if gpu == nil {
		return want, nil
	}
	if way&splitPages != 0 {
		checks := backend.ChecksOf(ctx)
		checks.SplitSize = 100
		ctx = backend.WithChecks(ctx, checks)
	}
	got, err := read(ctx, f, way&deviceBatches != 0, append(options, pqgpu.WithBackend(pqgpu.GPU)))
	if err != nil {
		return got, fmt.Errorf("on the GPU: %w", err)
	}
	if got.String() != want.String() {
		return got, fmt.Errorf("the backends disagree\nCPU: %v\nGPU: %v", want, got)
	}
	return want, nil
}

// unlessRefusal passes on any error but the four that describe a file.
func unlessRefusal(err error) error {
	if errors.As(err, new(*pqgpu.CorruptError)) || errors.As(err, new(*pqgpu.UnsupportedError)) ||
		errors.As(err, new(*pqgpu.LimitError)) || errors.As(err, new(*pqgpu.SchemaError)) {
		return nil
	}
	return err
}

func readOptions(ctx context.Context, f *pqgpu.File, way uint16) []pqgpu.ReadOption {
	options := []pqgpu.ReadOption{pqgpu.WithUTF8Validation(), pqgpu.WithMemoryLimit(2 * mostSize)}
	if way&largeOffsets != 0 {
		options = append(options, pqgpu.WithLargeOffsets())
	}
	if way&smallBatches != 0 {
		options = append(options, pqgpu.WithMemoryLimit(8<<10))
	}
	if way&skipRows != 0 {
		options = append(options, pqgpu.WithRows(f.NumRows()/3, math.MaxInt64))
	}
	if way&asDictionaries != 0 {
		var names []string
		for _, field := range f.Schema().Fields() {
			names = append(names, field.Name)
		}
		// Booleans and ambiguous names are the caller's mistake, so ask first.
		if r, err := f.Records(ctx, pqgpu.WithDictionaries(names...), pqgpu.WithRows(0, 0)); err == nil {
			r.Release()
			options = append(options, pqgpu.WithDictionaries(names...))
		}
	}
	return options
}

func read(ctx context.Context, f *pqgpu.File, onDevice bool, options []pqgpu.ReadOption) (o outcome, err error) {
	allocator := memory.NewCheckedAllocator(memory.NewGoAllocator())
	var total int64
	var invalid error
	o.refusal = each(ctx, f, onDevice, allocator, options, func(record arrow.RecordBatch) bool {
		invalid = array.ValidateRecordFull(record)
		b := batch{rows: record.NumRows()}
		for _, column := range record.Columns() {
			b.add(column.Data())
		}
		o.batches, total = append(o.batches, b), total+b.bytes
		return invalid == nil && len(o.batches) < mostBatches && total < mostSize
	})
	switch {
	case invalid != nil:
		return o, fmt.Errorf("batch %d is not valid Arrow: %w", len(o.batches)-1, invalid)
	case allocator.CurrentAlloc() != 0:
		return o, fmt.Errorf("%d bytes of records leak, after %v", allocator.CurrentAlloc(), o)
	}
	return o, unlessRefusal(o.refusal)
}

// each shows see the file's records while it returns true.
func each(
	ctx context.Context, f *pqgpu.File, onDevice bool, allocator memory.Allocator,
	options []pqgpu.ReadOption, see func(arrow.RecordBatch) bool,
) error {
	if !onDevice {
		r, err := f.Records(ctx, append(options, pqgpu.WithAllocator(allocator))...)
		if err != nil {
			return err
		}
		defer r.Release()
		for more := true; more && r.Next(); {
			more = see(r.RecordBatch())
		}
		return r.Err()
	}
	r, err := f.Batches(ctx, options...)
	if err != nil {
		return err
	}
	defer r.Release()
	for more := true; more && r.Next(); {
		record, err := r.Batch().ToHost(ctx, allocator)
		if err != nil {
			return err
		}
		more = see(record)
		record.Release()
	}
	return r.Err()
}

// add takes in every byte of an array, those under nulls too: fresh memory holds
// other garbage on each backend, so a byte that nothing wrote shows.
func (b *batch) add(data arrow.ArrayData) {
	b.checksum = crc32.Update(b.checksum, crc32.IEEETable, fmt.Append(nil, data.Len(), data.NullN(), data.Offset()))
	for _, buffer := range data.Buffers() {
		if buffer != nil {
			b.bytes += int64(buffer.Len())
			b.checksum = crc32.Update(b.checksum, crc32.IEEETable, buffer.Bytes())
		}
	}
	for _, child := range data.Children() {
		b.add(child)
	}
	if data.DataType().ID() == arrow.DICTIONARY {
		b.add(data.Dictionary())
	}
}
