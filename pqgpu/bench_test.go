package pqgpu_test

import (
	"cmp"
	"os"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// BenchmarkBatches reads a file into GPU memory again and again, from opening it. Unlike
// "pqgpu bench" it forces no collection between reads, so the processor's caches stay warm.
func BenchmarkBatches(b *testing.B) {
	kerneltest.GPU(b)
	path := cmp.Or(os.Getenv("PQGPU_BENCH_FILE"), "../testdata/sample.parquet")
	for b.Loop() {
		file := columntest.Must(pqgpu.Open(b.Context(), path))
		reader := columntest.Must(file.Batches(b.Context()))
		for reader.Next() {
			continue
		}
		if err := cmp.Or(reader.Err(), file.Close()); err != nil {
			b.Fatal(err)
		}
		reader.Release()
	}
}
