// Package pqgpu reads Parquet files into Arrow, on an NVIDIA GPU or on the CPU.
//
// Open a [File], and read it as Go structs with [Rows] or as ordinary arrow-go records with
// [Records], which work everywhere, or as batches on a device with [Batches]. Both
// backends give the same values and the same errors.
// A [Dataset] reads many files as one, from disk or from a [Store], and can be cut into
// [Split]s for other GPUs and machines. [WithFilter] selects rows in both.
//
// A file is never trusted. Damage gives a [CorruptError] with a code and a place,
// a feature that is not implemented an [UnsupportedError], a file that needs
// other options a [LimitError], and a value that does not fit the caller's type a [SchemaError].
//
// # Options that choose rows
//
// These apply in this order, whatever order they are given in. Each sees the rows that those before it have left.
//
//  1. [WithRowGroups] leaves some row groups.
//  2. [WithRows] and [WithRowIndices] leave rows of those by their numbers.
//  3. [WithDeletedRows] leaves those that a table has not deleted.
//  4. [WithFilter] leaves those that pass.
//  5. [WithShuffledRows] or [WithShuffledRowGroups] gives them another order.
//  6. [WithShard] leaves one rank's part. It comes before the filter's test of
//     each row, unless rows are shuffled or the last batch is dropped.
//  7. [WithDropLast] leaves whole batches, and as many for each rank.
//  8. [WithOffset] and then [WithLimit] leave some consecutive rows.
//
// # Other read options
//
//   - Columns: [WithColumns], [WithVariantPath], [WithRowPositions], [WithFileNames]
//   - A schema of your own: [WithSchema], [WithDefault], [WithNameMapping], [WithCaseInsensitiveNames]
//   - The form of batches: [WithBatchSize], [WithDictionaries], [WithLargeOffsets], [WithStringViews]
//   - Old timestamps: [WithInt96Unit], [WithColumnInt96Unit], [WithoutCalendarRebase]
//   - Checks: [WithUTF8Validation], [WithStrictVariantPaths], [WithoutChecksums], [WithoutStatistics]
//   - Resources: [WithBackend], [WithDevice], [WithMemoryLimit], [WithMemoryBudget], [WithAllocator], [WithMonitor]
package pqgpu

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/dataset"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/internal/read/gostruct"
)

// File is an open Parquet file. Any number of reads may use it at once.
type File struct {
	name    string
	source  *store.Source
	closer  io.Closer // or nil
	footer  *footer.File
	tree    *schema.Tree // of all columns, with the default types
	limits  Limits
	shapes  *dataset.Shapes
	structs *gostruct.Plans

	open  context.Context // ends with Close
	close func()
}

// Open opens a file and reads its footer. If the file is then written to, reads fail
// with [ErrChanged].
func Open(ctx context.Context, path string, options ...OpenOption) (_ *File, err error) {
	// Opening a named pipe would wait for a writer, so look first.
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: fmt.Errorf("%w: pqgpu.OpenDataset reads folders and tables", store.NotRegular(info))}
	} else if err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: path, Err: store.NotRegular(info)}
	}
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := source.Stat()
	var f *File
	if err == nil {
		f, err = OpenReader(ctx, source, info.Size(), options...)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: errors.Join(err, source.Close())}
	}
	f.closer = source
	return f, nil
}

// OpenReader reads the footer of the size bytes of source. Reads call ReadAt from
// several goroutines at once, as io.ReaderAt allows. Close leaves source open.
//
// An os.File, a bytes.Reader or a memory map is read straight into the GPU's pinned
// buffers. Other sources cost one more copy, so that a slow one holds up no other read.
func OpenReader(ctx context.Context, source io.ReaderAt, size int64, options ...OpenOption) (*File, error) {
	settings, err := openWith(ctx, options, false)
	if err != nil {
		return nil, err
	}
	f := &File{limits: settings.limits, shapes: new(dataset.Shapes), structs: new(gostruct.Plans)}
	if named, ok := source.(interface{ Name() string }); ok {
		f.name = named.Name()
	}
	var closeSource func()
	f.source, closeSource = store.SourceOf(source, size, settings.requests).Closable()
	f.footer, err = footer.Read(f.source.Opening(source), size, limit.Limits(f.limits), settings.decryption)
	if err != nil {
		return nil, err
	}
	f.footer.Notes = fileNotes()
	if f.tree, err = schema.Build(f.footer.Meta, defaultRead().query.Schema); err != nil {
		return nil, err
	}
	open, stopReads := context.WithCancel(context.Background())
	f.open, f.close = open, func() {
		stopReads()
		closeSource()
	}
	return f, nil
}

// Schema returns the schema of a read with no options. Each reader has its own.
func (f *File) Schema() *arrow.Schema { return f.tree.Arrow }

// NumRows returns the rows of all row groups.
func (f *File) NumRows() int64 { return f.footer.NumRows() }

// NumRowGroups returns the number of row groups.
func (f *File) NumRowGroups() int { return f.footer.NumRowGroups() }

// Metadata returns the footer, with its statistics and key-value pairs. The first call
// decodes all of it, which reads do not need. The caller must not change it.
func (f *File) Metadata() *metadata.FileMetaData { return f.footer.Whole() }

// Close closes the file. It waits for the calls to the source that are in progress, and
// there are none after it. Reads end with an error that matches fs.ErrClosed. Batches
// and records stay valid until they are released.
func (f *File) Close() error {
	f.close()
	if f.closer == nil {
		return nil
	}
	return f.closer.Close()
}
