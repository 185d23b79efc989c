// Package sdk makes single requests to a bucket: through gocloud.dev alone, or with what
// only a cloud's SDK offers. The package that imports an SDK registers it here, so that
// the programs that use another cloud do not compile it.
package sdk

import (
	"context"
	"fmt"
	"io"

	"gocloud.dev/blob"
)

// Client is the requests that reading takes. Its caller retries them.
type Client interface {
	Attributes(ctx context.Context, name string) (*blob.Attributes, error)
	// ListPage starts at [blob.FirstPageToken]. After the last page, next is empty.
	ListPage(ctx context.Context, prefix string, token []byte) (page []Listed, next []byte, err error)
	// OpenRange asks the server, if it can, to refuse an object with another ETag. That
	// is in quotes, or "" for any.
	OpenRange(ctx context.Context, name string, offset, length int64, etag string) (*Range, error)
}

// PageSize is how many objects a listing asks for at once: the most that S3 gives.
const PageSize = 1000

// Listed is an object in a listing.
type Listed struct {
	*blob.ListObject
	ETag string // or ""
}

// Range is a response, which need not be what was asked for.
type Range struct {
	Body  io.ReadCloser
	Start int64  // of Body in the object
	Size  int64  // of the whole object
	ETag  string // or ""
}

// HTTPRange describes a response by its headers, and closes the body if it cannot.
// Without Content-Range, the body is the whole object (RFC 9110, section 14.2).
func HTTPRange(body io.ReadCloser, contentRange string, contentLength int64, etag string) (*Range, error) {
	r := &Range{Body: body, Size: contentLength, ETag: etag}
	if contentRange != "" {
		if _, err := fmt.Sscanf(contentRange, "bytes %d-%d/%d", &r.Start, new(int64), &r.Size); err != nil {
			body.Close()
			return nil, fmt.Errorf("the response has a malformed Content-Range, %q", contentRange)
		}
	}
	return r, nil
}

var adapters []func(*blob.Bucket) Client

// Register is for init functions. adapt returns nil for the buckets of other SDKs.
func Register(adapt func(*blob.Bucket) Client) { adapters = append(adapters, adapt) }

// For returns the best client that is registered for a bucket.
func For(bucket *blob.Bucket) Client {
	for _, adapt := range adapters {
		if client := adapt(bucket); client != nil {
			return client
		}
	}
	return Portable{bucket}
}
