// Command pqgpu is the library's command, built to read buckets too: s3://bucket/key, gs://bucket/key and
// azblob://container/key. After a question mark come gocloud.dev's options, such as region=eu-west-1.
package main

import (
	"github.com/pqgpu/parquet-gpu/internal/cli"
	"github.com/pqgpu/parquet-gpu/pqblob/buckets"
)

func main() { cli.Main(buckets.Open) }
