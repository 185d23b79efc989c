// Package s3 is imported for its effect, by programs that read from S3:
//
//	import _ "github.com/pqgpu/parquet-gpu/pqblob/s3"
//
// It registers gocloud.dev's driver for s3:// URLs, and has pqblob name an object's
// ETag in each read. That saves the request that would otherwise follow every read, to
// see whether the object changed. It also keeps the SDK from logging each read, and
// checks that listings are whole.
package s3

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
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

func (c client) OpenRange(ctx context.Context, name string, offset, length int64, etag string) (*sdk.Range, error) {
	reader, err := c.NewRangeReader(ctx, name, offset, length, &blob.ReaderOptions{BeforeRead: func(as func(any) bool) error {
		var request *s3.GetObjectInput
		if etag != "" && as(&request) {
			request.IfMatch = &etag
		}
		// S3 has no checksum for most ranges, and the SDK would log that for each. It still
		// validates those that come.
		addOption(as, func(options *s3.Options) { options.DisableLogOutputChecksumValidationSkipped = true })
		return nil
	}})
	if err != nil {
		return nil, err
	}
	var response s3.GetObjectOutput
	reader.As(&response)
	return sdk.HTTPRange(reader, aws.ToString(response.ContentRange), reader.Size(), aws.ToString(response.ETag))
}

// addOption changes one request's options, from within a BeforeRead or BeforeList.
func addOption(as func(any) bool, option func(*s3.Options)) {
	var options *[]func(*s3.Options)
	if as(&options) {
		*options = append(*options, option)
	}
}
