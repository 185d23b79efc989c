package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"
)

// TableError refuses the folder of a table whose files are not just its rows. The message calls
// the folder what, as in "a Delta table".
func TableError(what, folder string, reason error) error {
	return fmt.Errorf("%s is %s, and %w. A library for that format can say which files and rows it has; "+
		"to read all the files regardless, name them with the glob %s**/*.parquet", cmp.Or(folder, "./"), what, reason, folder)
}

// Metadata returns the wanted files below a folder, in the order of their names. The folder
// need not exist, nor be open to the caller, who may see only some of a table's partitions.
func Metadata(ctx context.Context, s Store, folder string, wanted func(name string, isFolder bool) bool) ([]Object, error) {
	objects, err := s.Walk(ctx, folder, "", wanted)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	objects = slices.DeleteFunc(objects, func(o Object) bool { return !wanted(o.Name, false) })
	sortByName(objects)
	return objects, err
}

// ReadAll returns an object's bytes.
func ReadAll(ctx context.Context, s Store, object Object) ([]byte, error) {
	if object.Size == 0 {
		return nil, nil
	}
	data := make([]byte, object.Size)
	return data, s.ReadRange(ctx, object, data, 0)
}
