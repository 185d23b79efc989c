package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/internal/plan/store/retry"
)

// File is what a response says of the file that it has bytes of.
type File struct {
	Size   int64       // or -1 if a response of the whole file does not say
	Header http.Header // of the response that has the bytes
	Mirror string      // the host of that, if there was a redirect
	First  http.Header // of the first response: the redirect, if there was one
}

// Stat asks for one byte, since a presigned URL is good only for GET.
func (c *Client) Stat(ctx context.Context, address string) (file File, _ error) {
	c.moved.forget(address, nil) // It may lead to an older file.
	return file, c.Retry.Do(ctx, func(a *retry.Attempt) error {
		p, err := c.openRange(a, address, 0, 1)
		if err != nil {
			return err
		}
		defer finish(p.response)
		if file = p.File; p.whole && p.Size != 0 && p.Size != 1 {
			return errNoRanges
		}
		return nil
	})
}

// ReadRange fills data from an offset of a file of some size. A retry goes on from the byte where the last attempt
// stopped. Each response is shown to same, which reports whether it is of the version that is wanted.
func (c *Client) ReadRange(ctx context.Context, address string, size int64, same func(File) bool, data []byte, offset int64) error {
	request := func(a *retry.Attempt) error {
		p, err := c.openRange(a, address, offset, int64(len(data)))
		if err != nil {
			return err
		}
		defer finish(p.response)
		switch last := offset + int64(len(data)) - 1; {
		case p.Size >= 0 && p.Size != size:
			return fmt.Errorf("%w: the server now has %d bytes", store.ErrChanged, p.Size)
		case !same(p.File):
			return fmt.Errorf("%w: the server now has another version", store.ErrChanged)
		case p.whole && int64(len(data)) < size:
			return errNoRanges
		case !p.whole && (p.first != offset || p.last < offset || p.last > last):
			return fmt.Errorf("the server sent bytes %d to %d for a request of %d to %d", p.first, p.last, offset, last)
		}
		sent := data
		if !p.whole {
			sent = data[:p.last-offset+1]
		}
		n, err := io.ReadFull(a.Watch(p.response.Body), sent)
		if err != nil && p.whole { // It could not be asked for the rest.
			n = 0
		}
		if data, offset = data[n:], offset+int64(n); err != nil {
			return endedEarly(err, n > 0)
		}
		return nil
	}
	for len(data) > 0 { // A server may cap the ranges that it sends.
		if err := c.Retry.Do(ctx, request); err != nil {
			return err
		}
	}
	return nil
}

var errNoRanges = fmt.Errorf("%w: the server ignores range requests, so download the file first", errors.ErrUnsupported)

// part is a response with a file's bytes from first to last, or with all of them.
type part struct {
	File
	response    *http.Response
	first, last int64
	whole       bool
}

func (c *Client) openRange(ctx context.Context, address string, offset, size int64) (*part, error) {
	header := http.Header{"Range": {fmt.Sprintf("bytes=%d-%d", offset, offset+size-1)}, "Accept-Encoding": {"identity"}}
	response, to, err := c.getMoved(ctx, address, header)
	if err != nil {
		return nil, err
	}
	p := &part{File: File{Header: response.Header, First: response.Header}, response: response}
	if to != nil {
		p.Mirror, p.First = response.Request.URL.Host, to.header
	}
	if err := p.parse(); err != nil {
		finish(response)
		return nil, err
	}
	return p, nil
}

func (p *part) parse() (err error) {
	response, bytes := p.response, p.Header.Get("Content-Range")
	switch response.StatusCode {
	case http.StatusOK:
		p.whole, p.Size = true, response.ContentLength
	case http.StatusPartialContent:
		_, err = fmt.Sscanf(bytes, "bytes %d-%d/%d", &p.first, &p.last, &p.Size)
	case http.StatusRequestedRangeNotSatisfiable: // The file is empty, or has shrunk.
		if p.last = -1; bytes != "" {
			_, err = fmt.Sscanf(bytes, "bytes */%d", &p.Size)
		}
	default:
		return refusal(response)
	}
	if err != nil || p.Size < 0 && !p.whole {
		return fmt.Errorf("the server's Content-Range, %q, does not give a range and a size", bytes)
	}
	switch encoding := p.Header.Get("Content-Encoding"); encoding {
	case "", "identity", "aws-chunked": // Some S3 servers repeat how an object was uploaded, and send its plain bytes.
		return nil
	default:
		return fmt.Errorf("%w: the server encodes the file as %q, in which ranges mean other bytes", errors.ErrUnsupported, encoding)
	}
}
