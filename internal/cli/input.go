package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"golang.org/x/term"

	"github.com/pqgpu/parquet-gpu/internal/plan/listing"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// A BucketOpener returns the store of a URL such as s3://bucket?region=eu-west-1.
type BucketOpener func(ctx context.Context, url string) (pqgpu.Store, io.Closer, error)

// inputs turns operands into names in stores.
type inputs struct {
	stdin   io.Reader
	buckets BucketOpener // or nil
	version *int64       // of the tables, or nil for the latest

	stores      map[string]pqgpu.Store // by their URLs
	spooled     string                 // the path of a copy of standard input, once there is one
	web         web
	closers     []io.Closer
	temporaries temporaries
}

// An input is a file, a folder or a glob.
type input struct {
	label string      // for people
	store pqgpu.Store // or nil for the disk
	name  string
}

// bucketURL has a bucket, a key, and options. A question mark in a glob is not followed by a name and =.
var bucketURL = regexp.MustCompile(`^([a-z][a-z0-9+.-]+://[^/?]*)/?(.*?)(\?\w+=.*)?$`)

func (in *inputs) locate(ctx context.Context, operand string) (_ input, err error) {
	parts := bucketURL.FindStringSubmatch(operand)
	switch {
	case operand == "-":
		if in.spooled == "" {
			in.spooled, err = in.spool(ctx)
		}
		return input{label: operand, name: in.spooled}, err
	case parts == nil:
		return input{label: operand, name: operand}, nil
	case parts[1] == "file://":
		return input{label: operand, name: "/" + parts[2]}, nil
	case strings.HasPrefix(operand, "http://") || strings.HasPrefix(operand, "https://"):
		name := in.web.add(operand)
		return input{name, &in.web, name}, nil
	case in.stores == nil:
		in.stores = map[string]pqgpu.Store{}
	}
	url := parts[1] + parts[3]
	if in.buckets == nil {
		return input{}, fmt.Errorf("%s: this build reads no buckets: build the same command from pqblob/cmd/pqgpu", operand)
	}
	if in.stores[url] == nil {
		opened, closer, err := in.buckets(ctx, url)
		if err != nil {
			return input{}, err
		}
		in.stores[url], in.closers = opened, append(in.closers, closer)
	}
	return input{operand, in.stores[url], cmp.Or(parts[2], ".")}, nil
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
	return in.version == nil && located.isOneFile(ctx) // The library says that a file has no versions.
}

// isOneFile reports whether an input is neither a folder nor a glob.
func (in input) isOneFile(ctx context.Context) bool {
	if in.store != nil {
		if _, ok := in.store.(*web); ok {
			return true
		}
		object, err := in.store.Stat(ctx, in.name)
		folder := errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || err == nil && object.Size == 0
		return !folder
	}
	return !listing.IsFolderOrGlob(in.name)
}

// dataset opens some names in a store, which is nil for the disk.
func (in *inputs) dataset(ctx context.Context, store pqgpu.Store, names ...string) (*pqgpu.Dataset, error) {
	var options []pqgpu.OpenOption
	if in.version != nil {
		options = append(options, pqgpu.WithTableVersion(*in.version))
	}
	return pqgpu.OpenDataset(ctx, cmp.Or(store, pqgpu.LocalStore()), names, options...)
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
	if in.store != nil {
		object, err := in.store.Stat(ctx, in.name)
		if err != nil {
			return f, err
		}
		f.bytes, f.close = io.NewSectionReader(objectReader{ctx, in.store, object}, 0, object.Size), func() {}
		f.File, err = pqgpu.OpenReader(ctx, f.bytes, object.Size)
		return f, err
	}
	if in.label == in.name { // The library refuses what would be wrong to open, such as a pipe.
		if f.File, err = pqgpu.Open(ctx, in.name); err != nil {
			return f, err
		}
	}
	stored, err := os.Open(in.name)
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
		f.File, err = pqgpu.OpenReader(ctx, named{stored, in.label}, size)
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
