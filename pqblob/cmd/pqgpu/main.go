// Command pqgpu is the library's command, built to read buckets too: s3://bucket/key, and
// azblob://container/key. After a question mark come gocloud.dev's options, such as region=eu-west-1.
package main

import (
	"context"
	"io"

	"gocloud.dev/blob"

	"github.com/pqgpu/parquet-gpu/internal/cli"
	"github.com/pqgpu/parquet-gpu/pqblob"
	_ "github.com/pqgpu/parquet-gpu/pqblob/azure"
	_ "github.com/pqgpu/parquet-gpu/pqblob/s3"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func main() {
	cli.Main(func(ctx context.Context, url string) (pqgpu.Store, io.Closer, error) {
		bucket, err := blob.OpenBucket(ctx, url)
		if err != nil {
			return nil, nil, err
		}
		return pqblob.New(bucket), bucket, nil
	})
}
