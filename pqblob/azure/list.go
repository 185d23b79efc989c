package azure

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob"

	"github.com/pqgpu/parquet-gpu/pqblob/internal/sdk"
)

// ListPage lists the blobs under each name that the prefix may have, in turn. A token is
// one byte that says which name, and then Azure's marker.
func (c client) ListPage(ctx context.Context, prefix string, token []byte) (page []sdk.Listed, next []byte, _ error) {
	if bytes.Equal(token, blob.FirstPageToken) {
		token = []byte{0}
	}
	names, turn := c.names(prefix), token[0]
	if int(turn) >= len(names) {
		return nil, nil, errors.New("the bucket was closed during a listing")
	}
	blobs, marker, err := c.listBlobs(ctx, names[turn], string(token[1:]))
	if err != nil {
		return nil, nil, err
	}
	for _, item := range blobs {
		// The prefix "a_" also brings "a__0x25__", whose key is "a%".
		name := unescape(value(item.Name))
		if !strings.HasPrefix(name, c.root+prefix) || isFolder(item.Metadata) {
			continue
		}
		properties := value(item.Properties)
		page = append(page, sdk.Listed{ETag: string(value(properties.ETag)), ListObject: &blob.ListObject{
			Key: name[len(c.root):], Size: value(properties.ContentLength),
			ModTime: value(properties.LastModified), MD5: properties.ContentMD5,
		}})
	}
	switch {
	case marker != "":
		next = append([]byte{turn}, marker...)
	case int(turn)+1 < len(names):
		next = []byte{turn + 1}
	}
	return page, next, nil
}

func (c client) listBlobs(ctx context.Context, prefix, marker string) (_ []*container.BlobItem, next string, _ error) {
	options := &container.ListBlobsFlatOptions{
		Prefix: &prefix, MaxResults: new(int32(sdk.PageSize)), Include: container.ListBlobsInclude{Metadata: true},
	}
	if marker != "" {
		options.Marker = &marker
	}
	response, err := c.container.NewListBlobsFlatPager(options).NextPage(ctx)
	if err != nil {
		return nil, "", markMissing(err)
	}
	if response.Segment == nil { // The SDK accepts an empty body, or any XML.
		return nil, "", fmt.Errorf("the response holds no listing: %w", io.ErrUnexpectedEOF)
	}
	return response.Segment.BlobItems, value(response.NextMarker), nil
}
