package cli

import (
	"context"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/pqgpu/parquet-gpu/internal/urls"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// inputs turns operands into names in stores.
type inputs struct {
	urls.Locator
	stdin    io.Reader
	version  *int64 // of the tables, or nil for the latest
	requests int64  // the most at once, or 0

	spooled     string // the path of a copy of standard input, once there is one
	closers     []io.Closer
	temporaries temporaries
}

// An input is a file, a folder or a glob.
type input urls.Location

func (in *inputs) locate(ctx context.Context, operand string) (_ input, err error) {
	if operand != "-" {
		located, err := in.Locate(ctx, operand)
		return input(located), err
	}
	if in.spooled == "" {
		in.spooled, err = in.spool(ctx)
	}
	return input{Label: operand, Name: in.spooled}, err
}

// spool copies standard input to a temporary file, since Parquet is read from its end.
func (in *inputs) spool(ctx context.Context) (string, error) {
	if file, ok := in.stdin.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return "", usagef("standard input is a terminal: pipe a file into it")
	}
	file, err := os.CreateTemp("", "pqgpu-*.parquet")
	if err != nil {
		return "", err
	}
	in.closers = append(in.closers, file)
	in.temporaries.paths.Store(file.Name(), nil)
	copied := make(chan error, 1)
	go func() { // A read of a pipe cannot be interrupted.
		_, err := io.Copy(file, in.stdin)
		copied <- err
	}()
	select {
	case err = <-copied:
	case <-ctx.Done():
		err = ctx.Err()
	}
	return file.Name(), inFile("standard input", err)
}

func (in *inputs) closeInputs() {
	for _, closer := range in.closers {
		closer.Close()
	}
	in.temporaries.removeAll()
}

// isOneFile reports whether an input is read by itself, and not as a dataset.
func (in *inputs) isOneFile(ctx context.Context, located input) bool {
	return in.version == nil && urls.Location(located).IsOneFile(ctx) // The library says that a file has no versions.
}

func (in *inputs) opening() urls.Opening {
	o := urls.Opening{Options: []pqgpu.OpenOption{pqgpu.WithMaxRequests(int(in.requests))}}
	if in.version != nil {
		o.Options = append(o.Options, pqgpu.WithTableVersion(*in.version))
	}
	return o
}

// dataset opens a name in a store, which is nil for the disk.
func (in *inputs) dataset(ctx context.Context, store pqgpu.Store, name string) (*pqgpu.Dataset, error) {
	return in.opening().Open(ctx, []urls.Location{{Store: store, Name: name}})
}

// filesOf returns those of a dataset in a store, and their size together.
func filesOf(dataset *pqgpu.Dataset, store pqgpu.Store) (files []input, size int64) {
	for _, f := range dataset.Files() {
		files, size = append(files, input{f.Name, store, f.Name}), size+f.Size
	}
	return files, size
}

// An openFile is a file both as the library reads it, and as bytes.
type openFile struct {
	*pqgpu.File
	bytes *io.SectionReader
	close func()
}

// named gives a file the name that --file-names shows.
type named struct {
	*os.File
	label string
}

func (n named) Name() string { return n.label }

func (in input) open(ctx context.Context) (f openFile, err error) {
	if in.Store != nil {
		object, err := in.Store.Stat(ctx, in.Name)
		if err != nil {
			return f, err
		}
		f.bytes, f.close = io.NewSectionReader(objectReader{ctx, in.Store, object}, 0, object.Size), func() {}
		f.File, err = pqgpu.OpenReader(ctx, f.bytes, object.Size)
		return f, err
	}
	if in.Label == in.Name { // The library refuses what would be wrong to open, such as a pipe.
		if f.File, err = pqgpu.Open(ctx, in.Name); err != nil {
			return f, err
		}
	}
	stored, err := os.Open(in.Name)
	f.close = func() {
		if stored.Close(); f.File != nil {
			f.Close()
		}
	}
	var size int64
	if err == nil {
		size, err = stored.Seek(0, io.SeekEnd)
	}
	if f.bytes = io.NewSectionReader(stored, 0, size); err == nil && f.File == nil {
		f.File, err = pqgpu.OpenReader(ctx, named{stored, in.Label}, size)
	}
	if err != nil {
		f.close()
	}
	return f, err
}

// objectReader is for ranges that lie within an object.
type objectReader struct {
	ctx    context.Context
	store  pqgpu.Store
	object pqgpu.Object
}

func (r objectReader) ReadAt(data []byte, offset int64) (int, error) {
	if len(data) > 0 {
		if err := r.store.ReadRange(r.ctx, r.object, data, offset); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}
