package sdk

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"gocloud.dev/blob"
)

// Portable is the client for any bucket. Its listings and ranges have no ETags, and
// it has to trust that a range starts where it was asked to.
type Portable struct{ *blob.Bucket }

// Attributes implements [Client].
func (p Portable) Attributes(ctx context.Context, name string) (*blob.Attributes, error) {
	attributes, err := p.Bucket.Attributes(ctx, name)
	return attributes, withAdvice(err, name)
}

// ListPage implements [Client].
func (p Portable) ListPage(ctx context.Context, prefix string, token []byte) ([]Listed, []byte, error) {
	objects, next, err := p.Bucket.ListPage(ctx, token, PageSize, &blob.ListOptions{Prefix: prefix})
	page := make([]Listed, len(objects))
	for i, object := range objects {
		page[i].ListObject = object
	}
	return page, next, err
}

// OpenRange implements [Client].
func (p Portable) OpenRange(ctx context.Context, name string, offset, length int64, _ string) (*Range, error) {
	reader, err := p.NewRangeReader(ctx, name, offset, length, nil)
	if err != nil {
		return nil, withAdvice(err, name)
	}
	return &Range{Body: reader, Start: offset, Size: reader.Size()}, nil
}

// withAdvice explains why Azure may not find a blob that is there.
func withAdvice(err error, name string) error {
	if azureStatus(err) == http.StatusNotFound && strings.ContainsAny(name, `%#?"\`) {
		return fmt.Errorf("gocloud.dev escapes this name; import pqblob/azure to read it as it is: %w", err)
	}
	return err
}
