// Package urls finds the stores of the paths that people give to the command and to the C library.
package urls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/plan/listing"
	"github.com/pqgpu/parquet-gpu/pqgpu"
	"github.com/pqgpu/parquet-gpu/pqhttp"
)

// A BucketOpener returns the store of a URL such as s3://bucket?region=eu-west-1.
type BucketOpener func(ctx context.Context, url string) (pqgpu.Store, error)

// Locator turns paths and URLs into names in stores. It is for one goroutine.
type Locator struct {
	Buckets BucketOpener // or nil in a build without the clouds' SDKs

	stores map[string]pqgpu.Store // by their URLs
	web    *unsigned
}

// Location is a file, a folder or a glob.
type Location struct {
	Label string      // for people
	Store pqgpu.Store // or nil for the disk
	Name  string
}

// bucketURL has a bucket, a key, and options. A question mark in a glob is not followed by a name and =.
var bucketURL = regexp.MustCompile(`^([a-z][a-z0-9+.-]+://[^/?]*)/?(.*?)(\?\w+=.*)?$`)

// Locate makes no request. It must not be called during a read of what it has returned.
func (l *Locator) Locate(ctx context.Context, path string) (Location, error) {
	parts := bucketURL.FindStringSubmatch(path)
	switch scheme, _, _ := strings.Cut(path, "://"); {
	case parts == nil:
		return Location{Label: path, Name: path}, nil
	case parts[1] == "file://":
		return Location{Label: path, Name: "/" + parts[2]}, nil
	case scheme == "http" || scheme == "https":
		if l.web == nil {
			l.web = &unsigned{pqhttp.New(nil), map[string]string{}}
		}
		name := l.web.add(path)
		return Location{name, l.web, name}, nil
	case scheme == "hf":
		store, err := l.once(scheme, func() (pqgpu.Store, error) { return pqhttp.HuggingFace(nil), nil })
		return Location{path, store, path}, err
	case l.Buckets == nil:
		return Location{}, fmt.Errorf("%s: this build reads no buckets: build the same command from pqblob/cmd/pqgpu", path)
	}
	url := parts[1] + parts[3]
	store, err := l.once(url, func() (pqgpu.Store, error) { return l.Buckets(ctx, url) })
	return Location{path, store, cmp.Or(parts[2], ".")}, err
}

func (l *Locator) once(url string, open func() (pqgpu.Store, error)) (_ pqgpu.Store, err error) {
	if l.stores == nil {
		l.stores = map[string]pqgpu.Store{}
	}
	if l.stores[url] == nil {
		l.stores[url], err = open()
	}
	return l.stores[url], err
}

// IsOnWeb reports whether the location is a file on a web server, which has no listing.
func (l Location) IsOnWeb() bool {
	_, ok := l.Store.(*unsigned)
	return ok
}

// IsOneFile reports whether the location is neither a folder nor a glob.
func (l Location) IsOneFile(ctx context.Context) bool {
	switch {
	case l.Store == nil:
		return !listing.IsFolderOrGlob(l.Name)
	case l.IsOnWeb():
		return true
	}
	object, err := l.Store.Stat(ctx, l.Name)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && (err != nil || object.Size > 0)
}
