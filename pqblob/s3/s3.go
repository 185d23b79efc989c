// Package s3 is imported for its effect, by programs that read from S3:
//
//	import _ "github.com/pqgpu/parquet-gpu/pqblob/s3"
//
// It registers gocloud.dev's driver for s3:// URLs, and has pqblob name an object's
// ETag in each read. That saves the request that would otherwise follow every read, to
// see whether the object changed.
package s3

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"gocloud.dev/blob"
	_ "gocloud.dev/blob/s3blob" // for s3:// URLs

	"github.com/pqgpu/parquet-gpu/pqblob/internal/sdk"
)

func init() {
	sdk.Register(func(bucket *blob.Bucket) sdk.Client {
		if !bucket.As(new(*s3.Client)) {
			return nil
		}
		return client{bucket}
	})
}

type client struct{ *blob.Bucket }

func (c client) ListPage(ctx context.Context, prefix string, token []byte) ([]sdk.Listed, []byte, error) {
	objects, next, err := c.Bucket.ListPage(ctx, token, sdk.PageSize, &blob.ListOptions{Prefix: prefix})
	page := make([]sdk.Listed, len(objects))
	for i, listed := range objects {
		var object types.Object
		listed.As(&object)
		page[i] = sdk.Listed{ListObject: listed, ETag: aws.ToString(object.ETag)}
	}
	return page, next, err
}

func (c client) OpenRange(ctx context.Context, name string, offset, length int64, etag string) (*sdk.Range, error) {
	reader, err := c.NewRangeReader(ctx, name, offset, length, &blob.ReaderOptions{BeforeRead: func(as func(any) bool) error {
		var request *s3.GetObjectInput
		if etag != "" && as(&request) {
			request.IfMatch = &etag
		}
		return nil
	}})
	if err != nil {
		return nil, err
	}
	var response s3.GetObjectOutput
	reader.As(&response)
	return &sdk.Range{Body: reader, Size: reader.Size(), ETag: aws.ToString(response.ETag)}, nil
}
