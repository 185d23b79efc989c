// Package s3 is imported for its effect, by programs that read from S3:
//
//	import _ "github.com/pqgpu/parquet-gpu/pqblob/s3"
//
// It registers gocloud.dev's driver for s3:// URLs, and has pqblob name an object's
// ETag in each read. That saves the request that would otherwise follow every read, to
// see whether the object changed. It also keeps a connection for each request in flight, where the
// SDK would keep ten, keeps the SDK from logging each read, and checks that listings are whole.
package s3

import (
	"context"
	"errors"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
	_ "gocloud.dev/blob/s3blob" // for s3:// URLs

	"github.com/pqgpu/parquet-gpu/internal/plan/web"
	"github.com/pqgpu/parquet-gpu/pqblob/internal/sdk"
)

func init() {
	sdk.Register(func(bucket *blob.Bucket) sdk.Client {
		var theirs *s3.Client
		if !bucket.As(&theirs) {
			return nil
		}
		c := client{bucket, theirs.Options().HTTPClient}
		if own, ok := c.http.(*awshttp.BuildableClient); ok { // It is the SDK's, and not one of the program's.
			c.http = own.WithTransportOptions(web.Widen)
		}
		return c
	})
	sdk.RegisterHeader(func(err error) http.Header {
		if refusal, ok := errors.AsType[*awshttp.ResponseError](err); ok && refusal.Response != nil && refusal.Response.Response != nil {
			return refusal.Response.Header
		}
		return nil
	})
}

type client struct {
	*blob.Bucket
	http s3.HTTPClient // for ranges
}

func (c client) OpenRange(ctx context.Context, name string, offset, length int64, etag string) (*sdk.Range, error) {
	reader, err := c.NewRangeReader(ctx, name, offset, length, &blob.ReaderOptions{BeforeRead: func(as func(any) bool) error {
		var request *s3.GetObjectInput
		if etag != "" && as(&request) {
			request.IfMatch = &etag
		}
		// S3 has no checksum for most ranges, and the SDK would log that for each. It still
		// validates those that come.
		addOption(as, func(options *s3.Options) { options.DisableLogOutputChecksumValidationSkipped = true })
		// The SDK's own retries would hide from the read that it is being throttled.
		addOption(as, func(options *s3.Options) { options.HTTPClient, options.Retryer = c.http, aws.NopRetryer{} })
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
