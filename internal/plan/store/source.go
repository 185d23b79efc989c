package store

import (
	"context"
	"io"
	"io/fs"

	"github.com/pqgpu/parquet-gpu/internal/host/noteof"
)

// Source is the bytes of one file of a read.
type Source struct {
	Name  string // for errors, if a read has several files
	Order int    // among the files of a read
	// Read fills all of data, or fails.
	Read func(ctx context.Context, data []byte, offset int64) error
	// MayStall says that a read may wait for long, unlike one from memory or a disk.
	MayStall bool
}

// ObjectSource returns the source of an object, under its name.
func ObjectSource(s Store, object Object) *Source {
	return &Source{Name: object.Name, Read: func(ctx context.Context, data []byte, offset int64) error {
		return s.ReadRange(ctx, object, data, offset)
	}}
}

// Blame makes an error, which may be nil, name the source.
func (s *Source) Blame(err error) error {
	if err == nil || s.Name == "" {
		return err
	}
	return &fs.PathError{Op: "read", Path: s.Name, Err: err}
}

// At returns the source as an io.ReaderAt, for ranges that lie within it.
func (s *Source) At(ctx context.Context) io.ReaderAt { return readerAt{ctx, s} }

type readerAt struct {
	ctx    context.Context
	source *Source
}

func (r readerAt) ReadAt(data []byte, offset int64) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	if err := r.source.Read(r.ctx, data, offset); err != nil {
		return 0, noteof.Error(err)
	}
	return len(data), nil
}
