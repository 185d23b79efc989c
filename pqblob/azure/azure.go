// Package azure is imported for its effect, by programs that read from Azure Blob Storage:
//
//	import _ "github.com/pqgpu/parquet-gpu/pqblob/azure"
//
// It registers gocloud.dev's driver for azblob:// URLs, and has pqblob make its requests
// with that driver's client. The driver itself cannot reach a blob whose name has a
// character such as %, as Hive's partition folders do, unless it wrote the blob. Each
// read also names the blob's ETag, which saves the request that would otherwise follow it.
//
// It has been tested against a mock, and not against Azure.
package azure

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	azblob "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob"
	_ "gocloud.dev/blob/azureblob" // for azblob:// URLs

	"github.com/pqgpu/parquet-gpu/pqblob/internal/sdk"
)

func init() {
	sdk.Register(func(bucket *blob.Bucket) sdk.Client {
		c := client{bucket: bucket}
		if !bucket.As(&c.container) {
			return nil
		}
		root, ok := escaped(bucket, "")
		if !ok {
			return nil
		}
		c.root = unescape(root)
		return c
	})
	sdk.RegisterHeader(func(err error) http.Header {
		if refusal, ok := errors.AsType[*azcore.ResponseError](err); ok && refusal.RawResponse != nil {
			return refusal.RawResponse.Header
		}
		return nil
	})
}

type client struct {
	bucket    *blob.Bucket
	container *container.Client
	root      string // what a [blob.PrefixedBucket] puts before each key
}

func (c client) Attributes(ctx context.Context, key string) (*blob.Attributes, error) {
	response, err := request(c, key, func(b *azblob.Client) (azblob.GetPropertiesResponse, error) {
		return b.GetProperties(ctx, nil)
	})
	if err != nil {
		return nil, err
	}
	if isFolder(response.Metadata) {
		return nil, &fs.PathError{Op: "stat", Path: key, Err: fs.ErrNotExist}
	}
	return &blob.Attributes{
		Size: value(response.ContentLength), ModTime: value(response.LastModified),
		MD5: response.ContentMD5, ETag: string(value(response.ETag)),
	}, nil
}

func (c client) OpenRange(ctx context.Context, key string, offset, length int64, etag string) (*sdk.Range, error) {
	options := &azblob.DownloadStreamOptions{Range: azblob.HTTPRange{Offset: offset, Count: length}}
	if etag != "" {
		options.AccessConditions = &azblob.AccessConditions{
			ModifiedAccessConditions: &azblob.ModifiedAccessConditions{IfMatch: new(azcore.ETag(etag))},
		}
	}
	// The SDK's own retries would hide from the read that it is being throttled.
	ctx = policy.WithRetryOptions(ctx, policy.RetryOptions{MaxRetries: -1})
	response, err := request(c, key, func(b *azblob.Client) (azblob.DownloadStreamResponse, error) {
		return b.DownloadStream(ctx, options)
	})
	if err != nil {
		return nil, err
	}
	if response.Body == nil { // The SDK returns no error for that status.
		return nil, errors.New("the server answered a read with 304 Not Modified")
	}
	return sdk.HTTPRange(response.Body, value(response.ContentRange), value(response.ContentLength), string(value(response.ETag)))
}

// request sends a request about a key's blob. If that is missing or is another version,
// it tries the name that gocloud.dev would have given the blob.
func request[R any](c client, key string, send func(*azblob.Client) (R, error)) (R, error) {
	response, err := send(c.container.NewBlobClient(c.root + key))
	if status := sdk.Status(err); status == http.StatusNotFound || status == http.StatusPreconditionFailed {
		for _, name := range c.names(key)[1:] {
			if response, err := send(c.container.NewBlobClient(name)); sdk.Status(err) != http.StatusNotFound {
				return response, err
			}
		}
	}
	return response, markMissing(err)
}

func markMissing(err error) error {
	if sdk.Status(err) == http.StatusNotFound {
		return fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	return err
}

// isFolder is true of the empty blobs that stand for folders in Data Lake Storage. Their
// names do not end with a slash.
func isFolder(metadata map[string]*string) bool {
	for key, text := range metadata {
		if strings.EqualFold(key, "hdi_isfolder") {
			return strings.EqualFold(value(text), "true")
		}
	}
	return false
}

// value returns an optional field of a response, or zero.
func value[T any](field *T) (v T) {
	if field != nil {
		v = *field
	}
	return v
}
