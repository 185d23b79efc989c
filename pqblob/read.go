package pqblob

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/pqgpu/parquet-gpu/internal/plan/store/retry"

	"github.com/pqgpu/parquet-gpu/pqblob/internal/sdk"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func (s *store) ReadRange(ctx context.Context, object pqgpu.Object, data []byte, offset int64) error {
	read := rangeRead{store: s, object: object, rest: data, offset: offset, proven: true}
	err := s.retry(ctx, read.request)
	switch {
	case err == nil && !read.proven && object.Version != "":
		// Only a look after the last byte shows that all of them are of one version.
		return s.checkVersion(ctx, object)
	case sdk.Status(err) == http.StatusPreconditionFailed:
		return changed(object)
	case err != nil && ctx.Err() == nil && kind(err) == nil && !transient(err):
		// Each store has its own way to refuse a range of an object that has shrunk.
		if check := s.checkVersion(ctx, object); errors.Is(check, pqgpu.ErrChanged) {
			return check
		}
	}
	return err
}

// rangeRead is what is left of a range, over however many connections it takes.
type rangeRead struct {
	*store
	object pqgpu.Object
	rest   []byte
	offset int64 // of rest
	proven bool  // every response so far carried the object's ETag
}

func (r *rangeRead) request(a *retry.Attempt) error {
	var etag string
	if isETag(r.object.Version) {
		etag = r.object.Version
	}
	response, err := r.client.OpenRange(a, r.object.Name, r.offset, int64(len(r.rest)), etag)
	if err != nil {
		return err
	}
	defer response.Body.Close()

	// Not every server that speaks S3 obeys If-Match.
	tagged := etag != "" && response.ETag != ""
	if response.Size != r.object.Size || tagged && quoted(response.ETag) != etag {
		return changed(r.object)
	}
	r.proven = r.proven && tagged
	if response.Start != r.offset {
		return errWrongRange
	}

	n, err := fill(r.rest, a.Watch(response.Body))
	r.rest, r.offset = r.rest[n:], r.offset+int64(n)
	return err
}

var errWrongRange = errors.New("the server sent other bytes than the range that was asked for")

// fill reads a body that should be as long as data, and returns how many bytes to keep.
//
// It reads on to the end, and io.ReadFull does not. SDKs report a wrong checksum there,
// with or after the last byte, and more bytes show that the server ignored the range.
func fill(data []byte, body io.Reader) (n int, err error) {
	var spare [1]byte
	for err == nil && n <= len(data) {
		into := data[n:]
		if len(into) == 0 {
			into = spare[:]
		}
		var got int
		got, err = body.Read(into)
		n += got
	}
	switch {
	case n > len(data):
		return 0, errWrongRange
	case n < len(data):
		return n, cutShort(err, n > 0)
	case err != io.EOF: // An error that wraps io.EOF is a failure.
		return 0, cutShort(err, false)
	}
	return n, nil
}
