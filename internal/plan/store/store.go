// Package store finds the files of a dataset, on disk, in an fs.FS or in an object
// store, and the values that their folders stand for.
package store

import (
	"context"
	"errors"
)

// ErrChanged is the error for an object that is no longer the version asked for.
var ErrChanged = errors.New("the file has changed since it was listed or opened")

// Object is one version of a file.
type Object struct {
	Name    string
	Size    int64
	Version string
}

// Store is what package pqgpu documents under the same name, but for its listing.
type Store interface {
	Stat(ctx context.Context, name string) (Object, error)
	// Walk returns the objects below a folder, which is "" or ends with a slash, and
	// whose names start with folder+start. It may leave out a file, or all that is in
	// a folder, for which wanted is false.
	Walk(ctx context.Context, folder, start string, wanted func(name string, isFolder bool) bool) ([]Object, error)
	ReadRange(ctx context.Context, object Object, data []byte, offset int64) error
}
