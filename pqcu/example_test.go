package pqcu_test

import (
	"context"
	"fmt"
	"log"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/pqgpu/parquet-gpu/pqcu"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func Example() {
	ctx := context.Background()
	file, err := pqgpu.Open(ctx, "../testdata/sample.parquet")
	check(err)
	defer file.Close()
	reader, err := file.Batches(ctx, pqgpu.WithColumns("id"))
	check(err)
	defer reader.Release()

	for reader.Next() {
		batch := reader.Batch()
		ids := make([]int64, batch.NumRows())
		check(pqcu.Use(batch, cu.NoStream, func() error {
			values := pqcu.Buffers(batch.Column(0))[1]
			return cu.MemcpyDtoH(unsafe.Pointer(&ids[0]), values, 8*batch.NumRows())
		}))
		fmt.Println(ids)
	}
	check(reader.Err())
	// Output:
	// [1 2 3 4 5 6 7 8]
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
