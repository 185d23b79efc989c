package store

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"math"
	"os"
	"sync/atomic"
	"time"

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

	several  func(ctx context.Context, use func(io.ReaderAt) error) error // or nil; see Several
	quickest *atomic.Int64                                                // the nanoseconds of the quickest read, if they are timed
}

// timed returns the source with its reads timed.
func (s Source) timed() *Source {
	read := s.Read
	s.quickest, s.Read = new(atomic.Int64), func(ctx context.Context, data []byte, offset int64) error {
		start := time.Now()
		err := read(ctx, data, offset)
		s.note(start, err)
		return err
	}
	return &s
}

func (s *Source) note(start time.Time, err error) {
	if took := int64(time.Since(start)); s.quickest != nil && err == nil && took < cmp.Or(s.quickest.Load(), math.MaxInt64) {
		s.quickest.Store(took) // To lose a race costs only one sample.
	}
}

// Timing returns the source's own file, with reads that count toward its RequestCost.
func (s *Source) Timing(file io.ReaderAt) io.ReaderAt { return timedReader{file, s} }

type timedReader struct {
	file   io.ReaderAt
	source *Source
}

func (r timedReader) ReadAt(data []byte, offset int64) (int, error) {
	start := time.Now()
	n, err := r.file.ReadAt(data, offset)
	r.source.note(start, err)
	return n, err
}

// RequestCost returns how many bytes take as long as one more request does, at the 100 MB/s
// of a connection to an object store. It is 0 for a file in memory or on a disk.
func (s *Source) RequestCost() int64 {
	const nanosecondsPerByte = 10
	if s.quickest == nil {
		return 0
	}
	return s.quickest.Load() / nanosecondsPerByte
}

// ObjectSource returns the source of an object, under its name.
func ObjectSource(s Store, object Object, remote bool) *Source {
	source := &Source{Name: object.Name, Read: func(ctx context.Context, data []byte, offset int64) error {
		return s.ReadRange(ctx, object, data, offset)
	}}
	if remote {
		return source.timed()
	}
	if IsDisk(s) {
		source.several = func(_ context.Context, use func(io.ReaderAt) error) error {
			file, err := os.Open(object.Name)
			if err != nil {
				return err
			}
			defer file.Close()
			err = use(file)
			return cmp.Or(sameVersion(file, object), err)
		}
	}
	return source
}

// Blame makes an error, which may be nil, name the source.
func (s *Source) Blame(err error) error {
	if err == nil || s.Name == "" {
		return err
	}
	return &fs.PathError{Op: "read", Path: s.Name, Err: err}
}

// Several lends the source for many small reads. A file on disk is then opened once, and
// looked at once to see that it has not changed.
func (s *Source) Several(ctx context.Context, use func(io.ReaderAt) error) error {
	if s.several == nil {
		return use(s.At(ctx))
	}
	return s.several(ctx, use)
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
