// Package dataset plans a read of one file or many: which files, row groups and pages
// it needs, and the schema that all its batches have.
package dataset

import (
	"fmt"
	"io/fs"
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

func (d *Dataset) add(object store.Object, values store.Values) {
	f := &file{Object: object, values: values, source: *store.ObjectSource(d.store, object, d.footers.Remote)}
	f.source.Order = len(d.files)
	d.files = append(d.files, f)
}

// IsSplit reports whether the dataset ignores queries, since its split has one.
func (d *Dataset) IsSplit() bool { return d.split != nil }

func (f *file) blame(err error) error { return &fs.PathError{Op: "open", Path: f.Name, Err: err} }

// unknownError reports a name that none of the files that were opened has.
type unknownError string

func (e unknownError) Error() string { return fmt.Sprintf("the dataset has no column %q", string(e)) }
