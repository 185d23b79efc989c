// Package dataset plans a read of one file or many: which files, row groups and pages
// it needs, and the schema that all its batches have.
package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/cache"
	"github.com/pqgpu/parquet-gpu/internal/plan/deltalog"
	"github.com/pqgpu/parquet-gpu/internal/plan/listing"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Dataset is a list of files. It reads a footer when a plan needs it.
type Dataset struct {
	store      store.Store
	link       *store.Link // to it
	footers    *footers
	files      []*file
	partitions []arrow.Field
	inFiles    map[string]bool // the keys that files are known to store
	declared   bool            // a caller or a log gave the partition values, which so need no second look
	logged     *arrow.Schema   // as the logs of tables have it, or nil if there are none
	hasVectors bool            // some file has a deletion vector
	split      *Split          // or nil; it has settled the query
}

type file struct {
	store.Object
	order   int
	values  store.Values
	folder  string          // through which it was found, or ""
	logged  *deltalog.File  // or nil
	mapping *schema.Mapping // or nil outside a table
	// amongData says that nothing vouches for the file, and that it is read together with others.
	amongData bool
	summary   atomic.Pointer[summary]     // or nil until its footer has been read
	entry     atomic.Pointer[cache.Entry] // or nil
}

// New returns the dataset of a listing. It reads no file, unless that may make it refuse the listing,
// or lies beside a table.
func New(ctx context.Context, s store.Store, found *listing.Listing, reading *Footers) (*Dataset, error) {
	d := &Dataset{store: s, link: store.LinkTo(s), footers: newFooters(reading), partitions: found.Keys, files: make([]*file, len(found.Files))}
	files := make([]file, len(found.Files))
	for i, listed := range found.Files {
		f := &files[i]
		f.Object, f.order, f.values, f.folder, f.logged = listed.Object, i, listed.Values, listed.Folder, listed.Logged
		if d.files[i], f.amongData = f, len(files) > 1 && f.logged == nil; f.logged != nil {
			f.mapping, d.hasVectors = f.logged.Table.Mapping, d.hasVectors || f.logged.HasDeleted()
		}
	}
	if err := d.refuseDeleteFiles(ctx); err != nil || found.Tables == nil {
		return d, err
	}
	return d, d.takeTables(ctx, found.Tables)
}

// Declare returns the dataset of some files whose partitions a caller has given.
func Declare(s store.Store, objects []store.Object, partitions []arrow.Field, values []store.Values, reading *Footers) *Dataset {
	d := &Dataset{store: s, link: store.LinkTo(s), footers: newFooters(reading), partitions: partitions, declared: true}
	for i := range objects {
		d.files = append(d.files, &file{Object: objects[i], order: i, values: values[i]})
	}
	return d
}

// Files yields each file with its partition values: nil, an int64 if its key is of that type, or a string.
func (d *Dataset) Files(yield func(store.Object, map[string]any) bool) {
	for _, f := range d.files {
		var values map[string]any
		for _, key := range d.partitions {
			text, ok := f.values[key.Name]
			if ok && values == nil {
				values = map[string]any{}
			}
			switch {
			case !ok:
			case text == nil:
				values[key.Name] = nil
			case key.Type == arrow.PrimitiveTypes.Int64 && f.logged == nil:
				values[key.Name], _ = strconv.ParseInt(*text, 10, 64) // The type says that it parses.
			default:
				values[key.Name] = *text
			}
		}
		if !yield(f.Object, values) {
			return
		}
	}
}

// Keys returns the names of the partition columns.
func (d *Dataset) Keys() (names []string) {
	for _, key := range d.partitions {
		names = append(names, key.Name)
	}
	return names
}

// source returns a file's bytes.
func (d *Dataset) source(f *file) *store.Source {
	source := store.ObjectSource(d.store, f.Object)
	source.Order = f.order
	return source
}

// Link returns that to the dataset's store, or nil for the disk.
func (d *Dataset) Link() *store.Link { return d.link }

// IsSplit reports whether the dataset ignores queries, since its split has one.
func (d *Dataset) IsSplit() bool { return d.split != nil }

// blame names the file in an error, with how it came to be in the dataset if that is the fault.
func (f *file) blame(err error) error {
	switch corrupt, _ := errors.AsType[*pages.CorruptError](err); {
	case f.logged != nil && errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("version %d of its Delta table has this file, but it is missing: %w", f.logged.Table.Version, fs.ErrNotExist)
	case f.logged != nil && errors.Is(err, store.ErrChanged):
		err = fmt.Errorf("its Delta table's log says that it has %d bytes: %w", f.Size, err)
	case f.logged == nil && f.folder != "" && corrupt != nil && corrupt.Code == pages.NotParquet:
		err = fmt.Errorf("%w; to leave out other formats, use a glob such as %s", err, listing.Glob(f.folder))
	}
	return &fs.PathError{Op: "open", Path: f.Name, Err: err}
}
