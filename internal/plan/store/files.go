package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"strconv"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Files is a file system as a Store. It keeps a file open only during a call, so
// the number of callers bounds the open files. A version is a modification time.
type Files struct{ FS fs.FS }

// Disk is the operating system's files. Unlike a true fs.FS it takes any path.
type Disk struct{}

// Open is os.Open.
func (Disk) Open(name string) (fs.File, error) { return os.Open(name) }

// Stat is os.Stat.
func (Disk) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// NotRegular returns the reason why a folder, a pipe or a device cannot be read.
func NotRegular(info fs.FileInfo) error {
	detail := "it is a pipe or a device, and Parquet is read from its end"
	if info.IsDir() {
		detail = "it is a folder"
	}
	return &pages.CorruptError{Place: pages.At(-1), Code: pages.NotParquet, Detail: detail}
}

func objectOf(name string, info fs.FileInfo) Object {
	object := Object{Name: name, Size: info.Size()}
	if modified := info.ModTime(); !modified.IsZero() {
		object.Version = strconv.FormatInt(modified.UnixNano(), 10)
	}
	return object
}

// Stat describes a file. A folder does not exist, as in an object store.
func (f Files) Stat(_ context.Context, name string) (Object, error) {
	info, err := fs.Stat(f.FS, name)
	switch {
	case err != nil:
		return Object{}, err
	case info.IsDir():
		return Object{}, &fs.PathError{Op: "stat", Path: name, Err: fs.ErrNotExist}
	case !info.Mode().IsRegular():
		return Object{}, &fs.PathError{Op: "open", Path: name, Err: NotRegular(info)}
	}
	return objectOf(name, info), nil
}

// Walk follows symbolic links, and enters only the folders that are wanted.
func (f Files) Walk(ctx context.Context, folder, start string, wanted func(string, bool) bool) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) { f.walk(ctx, folder, start, wanted, yield) }
}

// walk reports whether to go on.
func (f Files) walk(ctx context.Context, folder, start string, wanted func(string, bool) bool, yield func(Object, error) bool) bool {
	infos, exists, err := f.entries(ctx, folder, start, wanted)
	if err != nil {
		yield(Object{}, err)
		return false
	}
	more := !exists || folder == "" || yield(Object{Name: folder}, nil)
	for i := 0; i < len(infos) && more; i++ {
		switch name, info := infos[i].name, infos[i].FileInfo; {
		case info == nil:
		case info.Mode().IsRegular():
			more = yield(objectOf(name, info), nil)
		case info.IsDir() && wanted(name, true):
			more = f.walk(ctx, name+"/", "", wanted, yield)
		}
	}
	return more
}

// entry has no FileInfo unless it may be wanted.
type entry struct {
	name string
	fs.FileInfo
}

func (f Files) entries(ctx context.Context, folder, start string, wanted func(string, bool) bool) (_ []entry, exists bool, _ error) {
	if ctx.Err() != nil {
		return nil, false, context.Cause(ctx)
	}
	path := cmp.Or(folder, ".")
	if len(path) > 1 {
		path = strings.TrimSuffix(path, "/")
	}
	listed, err := fs.ReadDir(f.FS, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	entries := make([]entry, len(listed))
	return entries, true, parallel.For(len(listed), func(i int) (err error) {
		e, base := &entries[i], listed[i].Name()
		e.name = folder + base
		if strings.HasPrefix(base, start) && (wanted(e.name, false) || listed[i].Type() != 0 && wanted(e.name, true)) {
			e.FileInfo, err = fs.Stat(f.FS, e.name)
			if errors.Is(err, fs.ErrNotExist) && (!wanted(e.name, false) || base[0] == '_' || base[0] == '.') {
				return nil // A link to nothing, or a marker that has just gone. No data file is missing for it.
			}
		}
		return err
	})
}

// ReadRange looks at the version after it reads, so it notices a write in between.
func (f Files) ReadRange(ctx context.Context, object Object, data []byte, offset int64) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	file, err := f.FS.Open(object.Name)
	if err != nil {
		return err
	}
	defer file.Close()
	readErr := readAt(file, data, offset)
	return cmp.Or(sameVersion(file, object), readErr)
}

func sameVersion(file fs.File, object Object) error {
	info, err := file.Stat()
	if err == nil && (info.Size() != object.Size || object.Version != "" && objectOf(object.Name, info) != object) {
		return fmt.Errorf("%w: it has another size or modification time", ErrChanged)
	}
	return err
}

// readAt makes do with what a file offers. One in a zip archive can only be read in order.
func readAt(file fs.File, data []byte, offset int64) (err error) {
	var from io.Reader = file
	switch file := file.(type) {
	case io.ReaderAt:
		from = io.NewSectionReader(file, offset, int64(len(data)))
	case io.Seeker:
		_, err = file.Seek(offset, io.SeekStart)
	default:
		_, err = io.CopyN(io.Discard, file, offset)
	}
	if err == nil {
		_, err = io.ReadFull(from, data)
	}
	return err
}
