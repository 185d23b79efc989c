package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"

	"github.com/pqgpu/parquet-gpu/pages"
)

// SourceOf returns a source with no name, for the first size bytes of a file. If those are all
// of a file on disk, its reads fail with ErrChanged once that has been written to.
// See NewLink for the number of requests.
func SourceOf(file io.ReaderAt, size int64, mostRequests int) *Source {
	unchanged := watch(file, size)
	var link *Link
	if !IsLocal(file) {
		link = NewLink(mostRequests)
	}
	source := &Source{Link: link, Read: func(ctx context.Context, data []byte, offset int64) error {
		err := link.request(ctx, len(data), func() error { return readFull(file, data, offset) })
		return unchanged(err)
	}}
	if link != nil {
		return source
	}
	source.several = func(_ context.Context, use func(io.ReaderAt) error) error {
		return unchanged(use(file))
	}
	return source
}

func readFull(file io.ReaderAt, data []byte, offset int64) error {
	n, err := file.ReadAt(data, offset)
	switch {
	case n == len(data) && (err == nil || errors.Is(err, io.EOF)):
		return nil
	case err == io.EOF: // One that is wrapped is a failure, such as a lost connection.
		return &pages.CorruptError{
			Place: pages.At(offset + int64(n)), Code: pages.FileTruncated, Detail: "it is shorter than when it was opened",
		}
	case err == nil:
		err = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("reading %d bytes at offset %d: %w", len(data), offset, err)
}

// watch returns what follows each read, and adds to its error if a file on disk no longer has the size and the
// modification time that it has now. A write sets that time before it changes any byte.
func watch(file io.ReaderAt, size int64) func(error) error {
	if file, ok := file.(*os.File); ok {
		if opened, err := file.Stat(); err == nil && opened.Mode().IsRegular() && opened.Size() == size {
			return func(err error) error {
				changed := sameVersion(file, objectOf("", opened))
				if changed != nil && err != nil {
					return fmt.Errorf("%w: %w", changed, err)
				}
				return cmp.Or(changed, err)
			}
		}
	}
	return func(err error) error { return err }
}

// IsLocal reports whether a file is known to be in memory or on a disk. Such a file
// answers promptly, and allows concurrent reads.
func IsLocal(file io.ReaderAt) bool {
	switch file := file.(type) {
	case *os.File, *bytes.Reader, *strings.Reader:
		return true
	case interface{ At(int) byte }: // a memory map, from golang.org/x/exp/mmap
		return true
	case *io.SectionReader:
		outer, _, _ := file.Outer()
		return IsLocal(outer)
	}
	return false
}

// ErrClosed is the error of a read after its file was closed.
var ErrClosed = fmt.Errorf("reading Parquet: %w", fs.ErrClosed)

// Closable returns the source, and a function that waits for the reads in progress and makes
// later ones fail with ErrClosed.
func (s Source) Closable() (_ *Source, closeSource func()) {
	var reading sync.RWMutex
	var closed bool
	unlessClosed := func(read func() error) error {
		reading.RLock()
		defer reading.RUnlock()
		if closed {
			return ErrClosed
		}
		return read()
	}
	closable := s
	closable.Read = func(ctx context.Context, data []byte, offset int64) error {
		return unlessClosed(func() error { return s.Read(ctx, data, offset) })
	}
	if s.several != nil {
		closable.several = func(ctx context.Context, use func(io.ReaderAt) error) error {
			return unlessClosed(func() error { return s.several(ctx, use) })
		}
	}
	return &closable, func() {
		reading.Lock()
		defer reading.Unlock()
		closed = true
	}
}
