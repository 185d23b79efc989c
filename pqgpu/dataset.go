package pqgpu

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/host/noteof"
	"github.com/pqgpu/parquet-gpu/internal/plan/dataset"
	"github.com/pqgpu/parquet-gpu/internal/plan/listing"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/internal/read/gostruct"
)

// Dataset is many files that read as one. It holds nothing open, so it has no Close.
// Any number of reads may use it at once, and they share the footers that it keeps.
//
// Columns match by name, in structs too. One that a file lacks is null, and one whose
// types differ is read as the type that holds them all. Folders named key=value add a
// column after the others: of int64 if each value is an integer with no padding, and otherwise of
// strings. Where files store such a key, their type and their values win. A Delta table has the
// schema that its log says, and [WithSchema] reads to one of the caller's.
// An error in one file is an *fs.PathError that names it.
type Dataset struct {
	files    *dataset.Dataset
	declared *[]DataFile // as OpenFiles was given them, or nil; a pointer keeps Dataset comparable
	limits   Limits
	structs  *gostruct.Plans
}

// OpenDataset lists the files that some paths stand for in a store, such as
// [LocalStore]. It reads the logs of tables, and leaves the data to reads.
//
// A path is a file, a folder with all below it, or a glob as for [path.Match], in which
// ** stands for any number of folders. Files come in the order of the paths, and then of
// their names. Folders and globs leave out names that start with a dot or an underscore,
// files that are still being copied, READMEs and their kin, and files of no bytes that are not named *.parquet. A
// path that gives no file is an error that matches fs.ErrNotExist. A slash after a
// folder's name saves a request.
//
// The folder of a Delta table gives the table, and that of one of its partitions gives that part. The
// logs of Spark's streams and the commit markers of Databricks are followed too. The folder of an
// Iceberg, Hudi or Hive ACID table is an error that matches errors.ErrUnsupported. A glob that
// matches the files themselves reads them regardless. docs/tables.md has the rules.
func OpenDataset(ctx context.Context, from Store, paths []string, options ...OpenOption) (*Dataset, error) {
	d, settings, err := newDataset(ctx, from, options, true)
	if err != nil {
		return nil, err
	}
	files := settings.connect(from)
	if store.IsDisk(files) {
		paths = slices.Clone(paths)
		for i := range paths {
			paths[i] = filepath.ToSlash(paths[i])
		}
	}
	found, err := listing.List(ctx, files, paths, settings.deltaLogs(files))
	if err == nil {
		d.files, err = dataset.New(ctx, files, found, settings.footers(from))
	}
	if err != nil {
		return nil, noteof.Error(err)
	}
	return d, nil
}

func newDataset(ctx context.Context, files Store, options []OpenOption, findsTables bool) (*Dataset, *openSettings, error) {
	if files == nil {
		return nil, nil, errors.New("the store is nil: for files on disk use pqgpu.LocalStore()")
	}
	settings, err := openWith(ctx, options, findsTables)
	return &Dataset{limits: settings.limits, structs: new(gostruct.Plans)}, &settings, err
}

// Schema returns the schema of a read with no options. Unless a table's log says it, that takes every footer.
func (d *Dataset) Schema(ctx context.Context) (*arrow.Schema, error) {
	s, err := d.files.Schema(ctx)
	return s, noteof.Error(err)
}

// Records is [File.Records] for all the files, one after another. [WithRowGroups] and
// [WithRows] count through them.
//
// A file whose folders rule out a match with the filter need not be opened, and then adds nothing to the schema. Nor need
// a file that lies beyond a limit and the first 16, in a store other than the disk. To get the same fields always, name them.
func (d *Dataset) Records(ctx context.Context, options ...ReadOption) (*RecordReader, error) {
	r := new(RecordReader)
	if err := r.start(ctx, d, true, options); err != nil {
		return nil, err
	}
	return r, nil
}

// Batches is like [Dataset.Records], but its batches stay on the device, as those of [File.Batches] do.
func (d *Dataset) Batches(ctx context.Context, options ...ReadOption) (*BatchReader, error) {
	r := new(BatchReader)
	if err := r.start(ctx, d, false, options); err != nil {
		return nil, err
	}
	return r, nil
}

func (d *Dataset) plan(ctx context.Context, s *readSettings, records bool) (p planned, err error) {
	p.open = context.Background()
	if p.options, err = s.options(d.limits, records); err == nil { // A missing GPU shows before any request.
		p.plan, err = d.files.Plan(ctx, &s.query, s.footerMemory)
	}
	return p, err
}
