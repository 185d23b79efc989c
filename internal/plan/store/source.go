package store

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"

	"github.com/pqgpu/parquet-gpu/internal/host/noteof"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
)

// Source is the bytes of one file of a read.
type Source struct {
	Name  string // for errors, if a read has several files
	Order int    // among the files of a read
	// Read fills all of data, or fails.
	Read func(ctx context.Context, data []byte, offset int64) error
	Link *Link // or nil for memory or a disk

	several func(ctx context.Context, use func(io.ReaderAt) error) error // or nil; see Several
}

// Opening returns the source's own file, for reading its footer. Its link learns from that. A large
// footer in memory or on a disk is copied by all cores, since a read can do nothing before it.
func (s *Source) Opening(file io.ReaderAt) io.ReaderAt { return opening{file, s.Link} }

type opening struct {
	file io.ReaderAt
	link *Link
}

func (r opening) ReadAt(data []byte, offset int64) (n int, err error) {
	const part = 1 << 20
	if r.link == nil && len(data) > part {
		err = parallel.For((len(data)+part-1)/part, func(i int) error {
			return readFull(r.file, data[i*part:min((i+1)*part, len(data))], offset+int64(i)*part)
		})
		return len(data), err
	}
	err = r.link.request(context.Background(), len(data), func() error {
		n, err = r.file.ReadAt(data, offset)
		return err
	})
	return n, err
}

// ObjectSource returns the source of an object, under its name.
func ObjectSource(s Store, object Object) *Source {
	source := &Source{Name: object.Name, Link: LinkTo(s), Read: func(ctx context.Context, data []byte, offset int64) error {
		return s.ReadRange(ctx, object, data, offset)
	}}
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

// Batch is Several for a caller who wants the errors of Read.
func (s *Source) Batch(ctx context.Context, use func(read func(data []byte, offset int64) error) error) error {
	if s.several == nil {
		return use(func(data []byte, offset int64) error { return s.Read(ctx, data, offset) })
	}
	return s.several(ctx, func(file io.ReaderAt) error {
		return use(func(data []byte, offset int64) error { return readFull(file, data, offset) })
	})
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
	// Parts that each take about as long as the latency come sooner than the whole would.
	link, parts := r.source.Link.Measures(), 1
	if link.RequestCost > 0 {
		parts = len(data)/int(max(link.RequestCost, 1<<20)) + 1
	}
	err := parallel.Waiting(r.ctx, parts, max(link.Requests, 1), func(ctx context.Context, i int) error {
		from, to := i*len(data)/parts, (i+1)*len(data)/parts
		return r.source.Read(ctx, data[from:to], offset+int64(from))
	})
	if err != nil {
		return 0, noteof.Error(err)
	}
	return len(data), nil
}
