// Package pqhttp reads files from web servers and from Hugging Face, by range requests.
package pqhttp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/http"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/plan/web"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// New returns a store whose names are http:// and https:// URLs. It has no listing, so a dataset's
// paths must each be a file. The client adds any credentials; nil stands for one that
// keeps a connection for each of a read's requests.
// Errors, splits and [pqgpu.WithFileNames] have the whole URL, with any signature in it.
//
// A request that fails on the way, that brings nothing for 30 seconds, or that gets status 408, 429 or 5xx
// is made again from the byte where it stopped, after any Retry-After. Six in a row that bring nothing
// are an error. A redirect is followed once, and again when its target expires.
//
// A file's version is its ETag, or else its Last-Modified. If that or its size changes, the error
// matches [pqgpu.ErrChanged]. For a server that ignores ranges it matches [errors.ErrUnsupported],
// for status 404 [fs.ErrNotExist], and for 401 and 403 [fs.ErrPermission].
func New(client *http.Client) pqgpu.Store { return &store{web.New(client)} }

type store struct{ client *web.Client }

func (s *store) Stat(ctx context.Context, url string) (pqgpu.Object, error) {
	file, err := s.client.Stat(ctx, url)
	if err != nil {
		return pqgpu.Object{}, &fs.PathError{Op: "stat", Path: url, Err: err}
	}
	return pqgpu.Object{Name: url, Size: file.Size, Version: versionOf(file)}, nil
}

func (*store) List(context.Context, string) iter.Seq2[pqgpu.Object, error] {
	return func(yield func(pqgpu.Object, error) bool) {
		yield(pqgpu.Object{}, fmt.Errorf("%w: a web server's folders cannot be listed, so name each file", errors.ErrUnsupported))
	}
}

func (s *store) ReadRange(ctx context.Context, object pqgpu.Object, data []byte, offset int64) error {
	return s.client.ReadRange(ctx, object.Name, object.Size, func(f web.File) bool { return isVersion(f, object.Version) }, data, offset)
}

// versionOf adds the host and the time to the version of a file that a redirect leads to. Mirrors of one file
// can differ in ETag, so another host's copy is compared by its time.
func versionOf(f web.File) string {
	modified := f.Header.Get("Last-Modified")
	version := cmp.Or(strings.TrimPrefix(f.Header.Get("ETag"), "W/"), modified) // A proxy may weaken that of some responses.
	if f.Mirror == "" || modified == "" {
		return version
	}
	return strings.Join([]string{version, f.Mirror, modified}, "\n")
}

func isVersion(f web.File, version string) bool {
	now, wanted := strings.Split(versionOf(f), "\n"), strings.Split(version, "\n")
	return version == "" || now[0] == wanted[0] || len(now) == 3 && len(wanted) == 3 && now[1] != wanted[1] && now[2] == wanted[2]
}
