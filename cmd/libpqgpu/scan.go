//go:build cgo && linux

package main

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/arrowdev"
	"github.com/pqgpu/parquet-gpu/internal/columns"
	"github.com/pqgpu/parquet-gpu/internal/urls"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// scan holds the arguments of one call.
type scan struct {
	paths   []string
	isList  bool     // the paths are read as a dataset, even if they are one file
	columns []string // or nil for all
	host    bool

	given         []string // the options' names
	backend       pqgpu.Backend
	dictionaries  []string
	offset, limit int64
	seed          uint64
	window        int64
	opening       []pqgpu.OpenOption
	read          []pqgpu.ReadOption
	export        []arrowdev.ExportOption
}

// start fills the struct ArrowDeviceArrayStream at out.
func (s *scan) start(out unsafe.Pointer) error {
	source, closer, err := s.open(context.Background())
	if err != nil {
		return err
	}
	reader, err := s.reader(source, fileOwner{close: closer})
	if err != nil {
		return errors.Join(err, closer())
	}
	defer reader.Release()
	return arrowdev.ExportStream(reader, out, s.export...)
}

// open returns a file on disk, or else a dataset.
func (s *scan) open(ctx context.Context) (_ pqgpu.Source, closer func() error, err error) {
	locations, err := locate(ctx, s.paths)
	if err != nil {
		return nil, nil, err
	}
	if first := locations[0]; !s.isList && first.Store == nil && first.IsOneFile(ctx) {
		file, err := pqgpu.Open(ctx, first.Name, s.opening...)
		return file, file.Close, err
	}
	opening := urls.Opening{Options: s.opening, Alone: !s.isList, Columns: s.columns}
	if s.takesFirstRows() {
		opening.Rows = s.offset + s.limit
	}
	dataset, err := opening.Open(ctx, locations)
	return dataset, func() error { return nil }, err
}

// takesFirstRows reports whether the read has a limit, and nothing that would take it beyond the rows of that and its offset.
func (s *scan) takesFirstRows() bool {
	return s.limit <= math.MaxInt64-s.offset && s.hasAny("limit") &&
		!s.hasAny("where", "rows", "row_groups", "row_indices", "shuffle_seed", "shuffle_window", "drop_last", "shard", "dictionary")
}

func (s *scan) hasAny(options ...string) bool {
	return slices.ContainsFunc(s.given, func(name string) bool { return slices.Contains(options, name) })
}

func (s *scan) count() (int64, error) {
	source, closer, err := s.open(context.Background())
	if err != nil {
		return 0, err
	}
	rows, err := pqgpu.Count(context.Background(), source, append(s.options(), pqgpu.WithColumns())...)
	return rows, errors.Join(err, closer())
}

// options returns all but those of the columns.
func (s *scan) options() []pqgpu.ReadOption {
	options := append(slices.Clip(s.read), pqgpu.WithBackend(s.backend))
	if s.hasAny("shuffle_window") {
		return append(options, pqgpu.WithShuffledRows(s.seed, s.window))
	} else if s.hasAny("shuffle_seed") {
		return append(options, pqgpu.WithShuffledRowGroups(s.seed))
	}
	return options
}

// reader returns a reader that owns the source.
func (s *scan) reader(source pqgpu.Source, owner fileOwner) (arrowdev.Reader, error) {
	chosen, err := columns.Options(s.columns)
	if err != nil {
		return nil, err
	}
	options := append(append(s.options(), chosen...), pqgpu.WithDictionaries(s.dictionaries...))
	if !s.host {
		r, err := source.Batches(context.Background(), options...)
		if errors.Is(err, pqgpu.ErrNoGPU) && s.backend == pqgpu.Auto && !s.hasAny("device") {
			r, err = source.Batches(context.Background(), append(options, pqgpu.WithBackend(pqgpu.CPU))...)
		}
		return &batches{r, owner}, err
	}
	r, err := source.Records(context.Background(), options...)
	return &records{RecordReader: r, owner: owner, sliced: s.hasAny("batch_size", "offset", "limit")}, err
}

// fileOwner closes a file with its reader's last reference. It needs no lock, since
// the consumer gets the stream only after start has dropped its own.
type fileOwner struct {
	close    func() error
	retained int
}

func (o *fileOwner) release(reader arrowdev.Reader) {
	if o.retained--; o.retained < 0 {
		reader.Release()
		_ = o.close() // It was only read.
	}
}

type batches struct {
	*pqgpu.BatchReader
	owner fileOwner
}

func (b *batches) Retain()  { b.owner.retained++ }
func (b *batches) Release() { b.owner.release(b.BatchReader) }

// records copies those that may be slices, so that no array has an offset, just as on a GPU.
type records struct {
	*pqgpu.RecordReader
	owner  fileOwner
	sliced bool
	copied arrow.RecordBatch // or nil
	err    error
}

func (r *records) Next() bool {
	if r.copied = nil; r.err != nil || !r.RecordReader.Next() {
		return false
	}
	if r.sliced {
		var batch *arrowdev.Batch
		if batch, r.err = arrowdev.Upload(context.Background(), arrowdev.CPU(), r.RecordReader.RecordBatch()); r.err == nil {
			defer batch.Release()
			r.copied, r.err = batch.ToHost(context.Background(), nil) // in Go's heap, so it needs no release
		}
	}
	return r.err == nil
}

func (r *records) RecordBatch() arrow.RecordBatch {
	return cmp.Or(r.copied, r.RecordReader.RecordBatch())
}

func (r *records) Err() error { return cmp.Or(r.err, r.RecordReader.Err()) }
func (r *records) Retain()    { r.owner.retained++ }
func (r *records) Release()   { r.owner.release(r.RecordReader) }
