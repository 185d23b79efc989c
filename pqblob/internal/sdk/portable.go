package sdk

import (
	"context"

	"gocloud.dev/blob"
)

// Portable is the client for any bucket. Its listings and ranges have no ETags.
type Portable struct{ *blob.Bucket }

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
		return nil, err
	}
	return &Range{Body: reader, Start: offset, Size: reader.Size()}, nil
}
