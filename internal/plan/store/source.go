package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/pqgpu/parquet-gpu/pages"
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

// Blame makes an error, which may be nil, name the source.
func (s *Source) Blame(err error) error {
	if err == nil || s.Name == "" {
		return err
	}
	return &fs.PathError{Op: "read", Path: s.Name, Err: err}
}

// SourceOf returns a source with no name.
func SourceOf(file io.ReaderAt) *Source {
	return &Source{MayStall: !IsLocal(file), Read: func(_ context.Context, data []byte, offset int64) error {
		n, err := file.ReadAt(data, offset)
		switch {
		case n == len(data) && (err == nil || errors.Is(err, io.EOF)):
			return nil
		case errors.Is(err, io.EOF):
			return &pages.CorruptError{
				Place: pages.At(offset + int64(n)), Code: pages.FileTruncated,
				Detail: "it is shorter than when it was opened",
			}
		case err == nil:
			err = io.ErrUnexpectedEOF
		}
		return fmt.Errorf("reading %d bytes at offset %d: %w", len(data), offset, err)
	}}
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
		return 0, err
	}
	return len(data), nil
}
