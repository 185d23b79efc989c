// Package dataset plans a read of one file or many: which files, row groups and pages
// it needs, and the schema that all its batches have.
package dataset

import (
	"io/fs"
	"strconv"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// Dataset is a list of files. It reads a footer when a plan needs it.
type Dataset struct {
	store      store.Store
	footers    *footers
	files      []*file
	partitions []arrow.Field
	inFiles    map[string]bool // the keys that files are known to store
	declared   bool            // a caller gave the partition values, which so need no second look
	split      *Split          // or nil; it has settled the query
}

type file struct {
	store.Object
	values  store.Values
	source  store.Source
	summary atomic.Pointer[summary] // or nil until its footer has been read
}

// New returns the dataset of some files, and reads none of them.
func New(s store.Store, found []store.Found, many *footer.Many) (*Dataset, error) {
	partitions, values, err := store.Partitions(found)
	if err != nil {
		return nil, err
	}
	d := &Dataset{store: s, footers: newFooters(many), partitions: partitions}
	for i := range found {
		d.add(found[i].Object, values[i])
	}
	return d, nil
}

// Declare returns the dataset of some files whose partitions a caller has given.
func Declare(s store.Store, objects []store.Object, partitions []arrow.Field, values []store.Values, many *footer.Many) *Dataset {
	d := &Dataset{store: s, footers: newFooters(many), partitions: partitions, declared: true}
	for i := range objects {
		d.add(objects[i], values[i])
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
			case d.isNull(text):
				values[key.Name] = nil
			case key.Type == arrow.PrimitiveTypes.Int64:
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

func (d *Dataset) add(object store.Object, values store.Values) {
	f := &file{Object: object, values: values, source: *store.ObjectSource(d.store, object, d.footers.Remote)}
	f.source.Order = len(d.files)
	d.files = append(d.files, f)
}

// IsSplit reports whether the dataset ignores queries, since its split has one.
func (d *Dataset) IsSplit() bool { return d.split != nil }

func (f *file) blame(err error) error { return &fs.PathError{Op: "open", Path: f.Name, Err: err} }
