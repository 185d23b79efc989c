// Command streaming times one Go reader that streams a file, and keeps nothing of it.
//
//	streaming [-runs N] [-batch ROWS] [-buffered] READER FILE
//
// READER is pqgpu, drop-in, arrow-go or parquet-go. For Go structs it is pqgpu or parquet-go and
// then -lineitem, -logs or -nested, for that workload's type, or -any.
//
// It prints a JSON object with the median time. Run it for one file at a time, so that the
// process's peak memory is that file's. It is a module of its own because of parquet-go.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"log"
	"os"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	arrowgo "github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/parquet-go/parquet-go"

	"github.com/pqgpu/parquet-gpu/internal/host/timing"
	"github.com/pqgpu/parquet-gpu/pqgpu"
	"github.com/pqgpu/parquet-gpu/pqgpu/pqarrow"
)

var (
	batch    = flag.Int64("batch", 8192, "read so many `ROWS` at a time; pqgpu has its default")
	buffered = flag.Bool("buffered", false, "set BufferedStreamEnabled for arrow-go and the drop-in")
)

var readers = map[string]func(context.Context, *os.File) error{
	"pqgpu":      withPqgpu,
	"drop-in":    withPqarrow(pqarrow.NewFileReader),
	"arrow-go":   withPqarrow(arrowgo.NewFileReader),
	"parquet-go": withParquetGo,
}

func main() {
	runs := flag.Int("runs", 3, "take the median of `N` runs, after one to warm up")
	flag.Parse()
	log.SetFlags(0)
	read := readers[flag.Arg(0)]
	if read == nil || flag.NArg() != 2 || *runs < 1 {
		log.Fatal("usage: streaming [-runs N] [-batch ROWS] [-buffered] READER FILE")
	}
	median, err := timing.Median(*runs, func() error {
		f, err := os.Open(flag.Arg(1))
		if err != nil {
			return err
		}
		defer f.Close()
		return read(context.Background(), f)
	})
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(map[string]any{"ms": timing.Milliseconds(median)})
	}
	if err != nil {
		log.Fatal(err)
	}
}

func drain(reader array.RecordReader, err error) error {
	if err != nil {
		return err
	}
	defer reader.Release()
	for reader.Next() {
		continue
	}
	return reader.Err()
}

func withPqgpu(ctx context.Context, f *os.File) error {
	opened, err := pqgpu.Open(ctx, f.Name())
	if err != nil {
		return err
	}
	defer opened.Close()
	return drain(opened.Records(ctx, pqgpu.WithBackend(pqgpu.CPU)))
}

type fileReader interface {
	GetRecordReader(ctx context.Context, columns, rowGroups []int) (arrowgo.RecordReader, error)
}

func withPqarrow[R fileReader](open func(*file.Reader, arrowgo.ArrowReadProperties, memory.Allocator) (R, error)) func(context.Context, *os.File) error {
	return func(ctx context.Context, f *os.File) error {
		props := arrowparquet.NewReaderProperties(nil)
		props.BufferedStreamEnabled = *buffered
		parsed, err := file.NewParquetReader(f, file.WithReadProps(props))
		if err != nil {
			return err
		}
		reader, err := open(parsed, arrowgo.ArrowReadProperties{BatchSize: *batch}, memory.DefaultAllocator)
		if err != nil {
			return err
		}
		return drain(reader.GetRecordReader(ctx, nil, nil))
	}
}

// withParquetGo reads untyped rows, its one way to read a file of any schema.
func withParquetGo(_ context.Context, f *os.File) (err error) {
	reader, rows := parquet.NewReader(f), make([]parquet.Row, min(*batch, 1024))
	for err == nil {
		_, err = reader.ReadRows(rows)
	}
	if errors.Is(err, io.EOF) {
		return reader.Close()
	}
	return err
}
