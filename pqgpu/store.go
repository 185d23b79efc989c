package pqgpu

import (
	"context"
	"io/fs"
	"iter"
	"path"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// ErrChanged matches the error of a read whose file was changed after it or its dataset
// was opened, or its split was planned. In a dataset that includes being replaced.
var ErrChanged = store.ErrChanged

// Object is one version of a file in a [Store].
type Object struct {
	Name string // with slashes between folders
	Size int64
	// Version is any text that changes whenever the bytes do, such as an ETag. It is empty
	// if the caller of [OpenFiles] does not know it, and a store then takes any version.
	Version string
}

// Store holds the files of datasets. Its methods are called from up to hundreds of goroutines
// at once, unless [WithMaxRequests] says otherwise, and must return soon after their context ends. A range that
// takes far longer than others is asked for a second time. Retrying is the store's job: any error ends the read.
type Store interface {
	// Stat describes an object. If there is none of that name, as for a folder, its
	// error matches fs.ErrNotExist.
	Stat(ctx context.Context, name string) (Object, error)
	// List yields all objects whose names start with prefix, at any depth and in any
	// order. It stops after an error, which matches errors.ErrUnsupported if the store has no listing.
	List(ctx context.Context, prefix string) iter.Seq2[Object, error]
	// ReadRange fills data from an offset of an object, as Stat, List or [OpenFiles] described it,
	// perhaps in another process. The range is not empty, and lies within the object.
	// If that version is gone, the error matches [ErrChanged] or fs.ErrNotExist.
	ReadRange(ctx context.Context, object Object, data []byte, offset int64) error
}

// LocalStore returns the operating system's files, under their ordinary paths.
func LocalStore() Store { return fileStore{store.Files{FS: store.Disk{}}} }

// FSStore returns the files of a file system. They need not be seekable, but reads
// are much faster if they are.
func FSStore(fsys fs.FS) Store { return fileStore{store.Files{FS: fsys}} }

type fileStore struct{ files store.Files }

func (s fileStore) Stat(ctx context.Context, name string) (Object, error) {
	object, err := s.files.Stat(ctx, name)
	return Object(object), err
}

func (s fileStore) List(ctx context.Context, prefix string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		folder, start := path.Split(prefix)
		for object, err := range s.files.Walk(ctx, folder, start, func(string, bool) bool { return true }) {
			if !strings.HasSuffix(object.Name, "/") && !yield(Object(object), err) {
				return
			}
		}
	}
}

func (s fileStore) ReadRange(ctx context.Context, object Object, data []byte, offset int64) error {
	return s.files.ReadRange(ctx, store.Object(object), data, offset)
}

// connect returns a Store as the internal packages take it. A file system stays
// itself, since it can leave out whole folders of a listing.
func (o *openSettings) connect(s Store) store.Store {
	if s, ok := s.(fileStore); ok {
		return store.Connect(s.files, o.requests)
	}
	return store.Connect(objectStore{s}, o.requests)
}

type objectStore struct{ store Store }

func (s objectStore) Stat(ctx context.Context, name string) (store.Object, error) {
	object, err := s.store.Stat(ctx, name)
	return store.Object(object), err
}

func (s objectStore) Walk(ctx context.Context, folder, start string, _ func(string, bool) bool) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		for object, err := range s.store.List(ctx, folder+start) {
			if !yield(store.Object(object), err) || err != nil {
				return
			}
		}
	}
}

func (s objectStore) ReadRange(ctx context.Context, object store.Object, data []byte, offset int64) error {
	return s.store.ReadRange(ctx, Object(object), data, offset)
}
