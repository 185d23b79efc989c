// Package pqhttp reads files from web servers, by range requests.
package pqhttp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/http"
	"sync"

	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// New returns a store whose names are http:// and https:// URLs. It has no listing, so a dataset's
// paths must each be a file. The client adds any credentials and retries; nil stands for one
// with neither, which keeps a connection for each of a read's requests.
//
// A file's version is its ETag, or else its Last-Modified. If that or its size changes, the error
// matches [pqgpu.ErrChanged]. For a server that ignores ranges it matches [errors.ErrUnsupported],
// for status 404 [fs.ErrNotExist], and for 401 and 403 [fs.ErrPermission].
func New(client *http.Client) pqgpu.Store {
	if client == nil {
		client = defaultClient()
	}
	return &store{client}
}

var defaultClient = sync.OnceValue(func() *http.Client {
	transport, ok := http.DefaultTransport.(*http.Transport)
	if !ok { // The program has put its own there.
		return http.DefaultClient
	}
	transport = transport.Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	return &http.Client{Transport: transport}
})

type store struct{ client *http.Client }

// Stat asks for a byte, since a presigned URL is good only for GET.
func (s *store) Stat(ctx context.Context, url string) (pqgpu.Object, error) {
	response, err := s.get(ctx, url, 0, 1)
	if err != nil {
		return pqgpu.Object{}, &fs.PathError{Op: "stat", Path: url, Err: err}
	}
	defer response.body.Close()
	if response.whole && response.Size != 0 && response.Size != 1 {
		return pqgpu.Object{}, &fs.PathError{Op: "stat", Path: url, Err: errNoRanges}
	}
	_, _ = io.CopyN(io.Discard, response.body, 2) // so that the connection is used again
	return response.Object, nil
}

func (*store) List(context.Context, string) iter.Seq2[pqgpu.Object, error] {
	return func(yield func(pqgpu.Object, error) bool) {
		yield(pqgpu.Object{}, fmt.Errorf("%w: a web server's folders cannot be listed, so name each file", errors.ErrUnsupported))
	}
}

func (s *store) ReadRange(ctx context.Context, object pqgpu.Object, data []byte, offset int64) error {
	size := int64(len(data))
	response, err := s.get(ctx, object.Name, offset, size)
	if err != nil {
		return err
	}
	defer response.body.Close()
	switch {
	case response.Size >= 0 && response.Size != object.Size, object.Version != "" && response.Version != object.Version:
		return fmt.Errorf("%w: the server now has %d bytes of version %q", pqgpu.ErrChanged, response.Size, response.Version)
	case response.whole && size < object.Size:
		return errNoRanges
	case !response.whole && (response.first != offset || response.last != offset+size-1):
		return fmt.Errorf("the server sent bytes %d to %d for a request of %d to %d", response.first, response.last, offset, offset+size-1)
	}
	if _, err := io.ReadFull(response.body, data); err != nil {
		return fmt.Errorf("the response ended early: %s", err.Error()) // It must not pass for the end of the file.
	}
	return nil
}

var errNoRanges = fmt.Errorf("%w: the server ignores range requests, so download the file first", errors.ErrUnsupported)

// response is an object's bytes from first to last, or all of them.
type response struct {
	pqgpu.Object // its Size may be -1 if the response is whole
	first, last  int64
	whole        bool
	body         io.ReadCloser
}

func (s *store) get(ctx context.Context, url string, offset, size int64) (*response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+size-1))
	request.Header.Set("Accept-Encoding", "identity")
	got, err := s.client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // The caller names the URL.
	}
	r := &response{Object: pqgpu.Object{Name: url, Version: cmp.Or(got.Header.Get("ETag"), got.Header.Get("Last-Modified"))}, body: got.Body}
	if err := r.parse(got); err != nil {
		return nil, errors.Join(err, got.Body.Close())
	}
	return r, nil
}

func (r *response) parse(got *http.Response) (err error) {
	span := got.Header.Get("Content-Range")
	switch got.StatusCode {
	case http.StatusOK:
		r.whole, r.Size = true, got.ContentLength
	case http.StatusPartialContent:
		_, err = fmt.Sscanf(span, "bytes %d-%d/%d", &r.first, &r.last, &r.Size)
	case http.StatusRequestedRangeNotSatisfiable: // The file is empty, or has shrunk.
		if r.last = -1; span != "" {
			_, err = fmt.Sscanf(span, "bytes */%d", &r.Size)
		}
	case http.StatusNotFound, http.StatusGone:
		return fmt.Errorf("%w: the server says %s", fs.ErrNotExist, got.Status)
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%w: the server says %s", fs.ErrPermission, got.Status)
	default:
		return fmt.Errorf("the server says %s", got.Status)
	}
	if err != nil || r.Size < 0 && !r.whole {
		return fmt.Errorf("the server's Content-Range, %q, does not give a range and a size", span)
	}
	if encoding := got.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return fmt.Errorf("%w: the server encodes the file as %q, in which ranges mean other bytes", errors.ErrUnsupported, encoding)
	}
	return nil
}
