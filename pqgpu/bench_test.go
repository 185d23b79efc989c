package pqgpu_test

import (
	"cmp"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/host/timing"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func benchPath() string { return cmp.Or(os.Getenv("PQGPU_BENCH_FILE"), "../testdata/sample.parquet") }

// toDevice reads a file into GPU memory, from opening it.
func toDevice(b *testing.B, options ...pqgpu.ReadOption) error {
	file := columntest.Must(pqgpu.Open(b.Context(), benchPath()))
	reader := columntest.Must(file.Batches(b.Context(), options...))
	defer reader.Release()
	for reader.Next() {
		continue
	}
	return cmp.Or(reader.Err(), file.Close())
}

// BenchmarkBatches forces no collection between reads, unlike "pqgpu bench", so the processor's
// caches stay warm.
func BenchmarkBatches(b *testing.B) {
	kerneltest.GPU(b)
	for b.Loop() {
		columntest.Must(0, toDevice(b))
	}
}

// BenchmarkDeletedRows reports the medians of reads with no rows deleted, and with 1% at random.
func BenchmarkDeletedRows(b *testing.B) {
	kerneltest.GPU(b)
	file, random := columntest.Must(pqgpu.Open(b.Context(), benchPath())), rand.New(rand.NewPCG(1, 1))
	defer file.Close()
	var deleted []int64
	for row := range file.NumRows() {
		if random.IntN(100) == 0 {
			deleted = append(deleted, row)
		}
	}
	const runs = 15
	for b.Loop() {
		whole := columntest.Must(timing.Median(runs, func() error { return toDevice(b) }))
		without := columntest.Must(timing.Median(runs, func() error { return toDevice(b, deleting(deleted...)) }))
		b.ReportMetric(timing.Milliseconds(whole), "whole-ms")
		b.ReportMetric(timing.Milliseconds(without), "deleted-ms")
	}
}
