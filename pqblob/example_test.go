package pqblob_test

import (
	"context"
	"fmt"
	"log"

	"gocloud.dev/blob"
	_ "gocloud.dev/blob/fileblob"

	"github.com/pqgpu/parquet-gpu/pqblob"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// A folder stands in for a bucket here. Only the URL and the imported driver differ.
func Example() {
	ctx := context.Background()
	bucket, err := blob.OpenBucket(ctx, "file://./../testdata")
	if err != nil {
		log.Fatal(err)
	}
	defer bucket.Close()

	dataset, err := pqgpu.OpenDataset(ctx, pqblob.New(bucket), []string{"sample.parquet"})
	if err != nil {
		log.Panic(err)
	}
	reader, err := dataset.Records(ctx, pqgpu.WithColumns("city"))
	if err != nil {
		log.Panic(err)
	}
	defer reader.Release()
	for reader.Next() {
		fmt.Println(reader.RecordBatch().Column(0))
	}
	if err := reader.Err(); err != nil {
		log.Panic(err)
	}
	// Output:
	// ["Lisbon" "Kyoto" "São Paulo" "Nairobi" "Zürich" "Lisbon" "Montréal" "Kyoto"]
}
