// Command arrowgo times arrow-go's Parquet reader, as a peer of pqgpu.
//
//	arrowgo [-runs N] [-parallel] FILE
//
// It prints a JSON object with arrow-go's version and the median time of a whole read. Run it for
// one file at a time, so that the process's peak memory is that file's.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"os"
	"runtime"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"golang.org/x/sync/errgroup"

	"github.com/pqgpu/parquet-gpu/internal/host/timing"
)

func main() {
	runs := flag.Int("runs", 5, "take the median of `N` runs, after one to warm up")
	parallel := flag.Bool("parallel", false, "read row groups in parallel, and not with ReadTable")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() != 1 || *runs < 1 {
		log.Fatal("usage: arrowgo [-runs N] [-parallel] FILE")
	}
	decode := readTable
	if *parallel {
		decode = readRowGroups
	}
	median, err := timing.Median(*runs, func() error { return read(context.Background(), flag.Arg(0), decode) })
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(map[string]any{"version": arrow.PkgVersion, "ms": timing.Milliseconds(median)})
	}
	if err != nil {
		log.Fatal(err)
	}
}

func read(ctx context.Context, path string, decode func(context.Context, *pqarrow.FileReader) error) error {
	source, err := file.OpenParquetFile(path, false)
	if err != nil {
		return err
	}
	defer source.Close()
	// Parallel decodes the columns side by side, which is arrow-go's fastest setting.
	reader, err := pqarrow.NewFileReader(source, pqarrow.ArrowReadProperties{Parallel: true}, memory.DefaultAllocator)
	if err != nil {
		return err
	}
	return decode(ctx, reader)
}

func readTable(ctx context.Context, reader *pqarrow.FileReader) error {
	table, err := reader.ReadTable(ctx)
	if err == nil {
		table.Release()
	}
	return err
}

// readRowGroups releases each row group as it comes, as "pqgpu bench" does each batch.
func readRowGroups(ctx context.Context, reader *pqarrow.FileReader) error {
	columns := make([]int, reader.ParquetReader().MetaData().NumColumns())
	for i := range columns {
		columns[i] = i
	}
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for group := range reader.ParquetReader().NumRowGroups() {
		workers.Go(func() error {
			table, err := reader.ReadRowGroups(ctx, columns, []int{group})
			if err == nil {
				table.Release()
			}
			return err
		})
	}
	return workers.Wait()
}
