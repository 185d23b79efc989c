// Package store lists and reads files: on disk, in an fs.FS or in an object store.
package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
)

// Requests is how many small ones a read or a listing makes at once, as for footers. A Link says how many for pages.
const Requests = 48

// ErrChanged is the error for an object that is no longer the version asked for.
var ErrChanged = errors.New("the file has changed since it was listed or opened")

// Object is one version of a file.
type Object struct {
	Name    string
	Size    int64
	Version string
}

// Values are a file's partition values by key, as text. A null is nil. Files may share them.
type Values map[string]*string

// Store is what package pqgpu documents under the same name, but for its listing.
type Store interface {
	Stat(ctx context.Context, name string) (Object, error)
	// Walk yields the objects below a folder, which is "" or ends with a slash, and whose
	// names start with folder+start, in any order. It may leave out a file, or all that is in a
	// folder, for which wanted is false. A store that has real folders also yields each that it
	// enters, as an object of no bytes whose name ends with a slash.
	Walk(ctx context.Context, folder, start string, wanted func(name string, isFolder bool) bool) iter.Seq2[Object, error]
	ReadRange(ctx context.Context, object Object, data []byte, offset int64) error
}

// IsDisk reports whether a store is the operating system's files, which are as quick as the page
// cache. Any other fs.FS may be anywhere.
func IsDisk(s Store) bool {
	files, _ := s.(Files)
	_, ok := files.FS.(Disk)
	return ok
}

// List returns the wanted files directly in a folder, in any order.
func List(ctx context.Context, s Store, folder string, wanted func(base string) bool) (objects []Object, _ error) {
	isWanted := func(name string, isFolder bool) bool {
		base := strings.TrimPrefix(name, folder)
		return !isFolder && !strings.Contains(base, "/") && wanted(base)
	}
	for object, err := range s.Walk(ctx, folder, "", isWanted) {
		if err != nil {
			return nil, err
		}
		if isWanted(object.Name, false) {
			objects = append(objects, object)
		}
	}
	return objects, nil
}

// mostAtOnce bounds a file that ReadAll takes, which is far more than any log has.
const mostAtOnce = 4 << 30

// ReadAll returns the bytes of a file of metadata.
func ReadAll(ctx context.Context, s Store, object Object) ([]byte, error) {
	if object.Size > mostAtOnce {
		return nil, fmt.Errorf("it has %d bytes, which is too many to read at once", object.Size)
	}
	if object.Size <= 0 {
		return nil, nil
	}
	data := make([]byte, object.Size)
	return data, s.ReadRange(ctx, object, data, 0)
}
