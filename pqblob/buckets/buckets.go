// Package buckets opens s3://, gs:// and azblob:// URLs, with each cloud's usual credentials and a
// connection for each request in flight. It imports the SDKs of AWS and Azure.
package buckets

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"

	"github.com/aws/aws-sdk-go-v2/config"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"
	"gocloud.dev/blob/s3blob"

	"github.com/pqgpu/parquet-gpu/internal/plan/web"
	"github.com/pqgpu/parquet-gpu/pqblob"
	_ "github.com/pqgpu/parquet-gpu/pqblob/azure" // for its client
	_ "github.com/pqgpu/parquet-gpu/pqblob/s3"    // likewise
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// Open returns the store of a URL such as s3://bucket?region=eu-west-1, whose names are the bucket's keys. The options
// are those of gocloud.dev's drivers, and for gs:// only anonymous=true. The store holds nothing but idle
// connections, so it needs no closing. Its retries and errors are those of [pqblob.New].
func Open(ctx context.Context, address string) (pqgpu.Store, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	switch u.Scheme {
	case "gs":
		return openGCS(ctx, u)
	case s3blob.Scheme:
		withS3Defaults(ctx, u)
	case azureblob.Scheme:
	default:
		return nil, fmt.Errorf("%s:// is no kind of store: use s3, gs, azblob, hf, http or https", u.Scheme)
	}
	mux, driver := new(blob.URLMux), blob.DefaultURLMux()
	mux.RegisterBucket(u.Scheme, driver) // Options for the default one would change the program's other buckets.
	mux.SetOptions(&blob.URLOpenerOptions{ConfigureHTTPTransport: func(_ string, t *http.Transport) { web.Widen(t) }})
	bucket, err := mux.OpenBucketURL(ctx, u)
	if err != nil {
		return nil, err
	}
	return pqblob.New(bucket), nil
}

// withS3Defaults adds the options without which the SDK would refuse a URL that other tools take: a region, and for
// another server than Amazon's the bucket's name in the path.
func withS3Defaults(ctx context.Context, u *url.URL) {
	options := u.Query()
	if !options.Has("region") {
		if c, err := config.LoadDefaultConfig(ctx, config.WithSharedConfigProfile(options.Get("profile"))); err == nil && c.Region == "" {
			options.Set("region", "us-east-1")
		}
	}
	if options.Get("endpoint")+os.Getenv("AWS_ENDPOINT_URL_S3")+os.Getenv("AWS_ENDPOINT_URL") != "" && !options.Has("use_path_style") && !options.Has("s3ForcePathStyle") {
		options.Set("use_path_style", "true")
	}
	u.RawQuery = options.Encode()
}
