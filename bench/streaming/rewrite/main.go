// Rewrite writes the logs workload again as a Go program does, with parquet-go's defaults: one row
// group, and a checksum for each page.
//
//	rewrite FROM TO none|zstd
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/pqgpu/parquet-gpu/pqgpu"
)

type logLine struct {
	Time    time.Time `parquet:"time"`
	Status  int32     `parquet:"status"`
	URL     string    `parquet:"url"`
	Referer *string   `parquet:"referer"`
	Agent   *string   `parquet:"agent,dict"`
	Search  *string   `parquet:"search"`
	Bot     bool      `parquet:"bot"`
}

func main() {
	codecs := map[string]parquet.WriterOption{"none": parquet.Compression(nil), "zstd": parquet.Compression(&parquet.Zstd)}
	if len(os.Args) != 4 || codecs[os.Args[3]] == nil {
		log.Fatal("usage: rewrite FROM TO none|zstd")
	}
	if err := rewrite(context.Background(), os.Args[1], os.Args[2], codecs[os.Args[3]]); err != nil {
		log.Fatal(err)
	}
}

func rewrite(ctx context.Context, from, to string, codec parquet.WriterOption) (err error) {
	in, err := pqgpu.Open(ctx, from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	writer := parquet.NewGenericWriter[logLine](out, codec)
	lines := make([]logLine, 0, 1024)
	for line, err := range pqgpu.Rows[logLine](ctx, in, pqgpu.WithBackend(pqgpu.CPU)) {
		if err != nil {
			return err
		}
		if lines = append(lines, line); len(lines) == cap(lines) {
			if _, err := writer.Write(lines); err != nil {
				return err
			}
			lines = lines[:0]
		}
	}
	_, err = writer.Write(lines)
	return errors.Join(err, writer.Close())
}
