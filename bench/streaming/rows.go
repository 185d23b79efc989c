package main

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// The rows of three workloads, as a user of parquet-go would declare them.
type (
	lineitem struct {
		OrderKey      int64   `parquet:"orderkey"`
		PartKey       int64   `parquet:"partkey"`
		SuppKey       int64   `parquet:"suppkey"`
		LineNumber    int32   `parquet:"linenumber"`
		Quantity      [7]byte `parquet:"quantity,decimal(2:15)"`
		ExtendedPrice [7]byte `parquet:"extendedprice,decimal(2:15)"`
		Discount      [7]byte `parquet:"discount,decimal(2:15)"`
		Tax           [7]byte `parquet:"tax,decimal(2:15)"`
		ReturnFlag    string  `parquet:"returnflag"`
		LineStatus    string  `parquet:"linestatus"`
		ShipDate      int32   `parquet:"shipdate,date"`
		CommitDate    int32   `parquet:"commitdate,date"`
		ReceiptDate   int32   `parquet:"receiptdate,date"`
		ShipInstruct  string  `parquet:"shipinstruct"`
		ShipMode      string  `parquet:"shipmode"`
		Comment       string  `parquet:"comment"`
	}
	logLine struct {
		Time    time.Time `parquet:"time,timestamp(microsecond)"`
		Status  int32     `parquet:"status"`
		URL     string    `parquet:"url"`
		Referer *string   `parquet:"referer"`
		Agent   string    `parquet:"agent,optional"`
		Search  *string   `parquet:"search"`
		Bot     bool      `parquet:"bot"`
	}
	event struct {
		Tags   []string `parquet:"tags,list"`
		Tokens []int32  `parquet:"tokens,list"`
		User   *struct {
			ID   int64  `parquet:"id"`
			Name string `parquet:"name"`
		} `parquet:"user"`
	}
)

func addStructReaders[T any](table string) {
	readers["pqgpu-"+table] = func(ctx context.Context, f *os.File) error {
		file, err := pqgpu.Open(ctx, f.Name())
		if err != nil {
			return err
		}
		defer file.Close()
		for _, err = range pqgpu.Rows[T](ctx, file, pqgpu.WithBackend(pqgpu.CPU)) {
			continue
		}
		return err
	}
	readers["parquet-go-"+table] = func(_ context.Context, f *os.File) (err error) {
		reader, rows := parquet.NewGenericReader[T](f), make([]T, 1024)
		for err == nil {
			_, err = reader.Read(rows)
		}
		if errors.Is(err, io.EOF) {
			return reader.Close()
		}
		return err
	}
}

func init() {
	addStructReaders[any]("any")
	addStructReaders[lineitem]("lineitem")
	addStructReaders[logLine]("logs")
	addStructReaders[event]("nested")
}
