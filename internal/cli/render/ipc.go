package render

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// brokenMessage announces 8 bytes of metadata and has 1. Readers take a stream that merely stops
// between two messages as complete (Arrow's Columnar.rst, "IPC Streaming Format").
const brokenMessage = "\xff\xff\xff\xff\x08\x00\x00\x00\x00"

type ipcWriter struct {
	out     io.Writer
	stream  *ipc.Writer
	started bool
}

// NewIPC returns a writer of an Arrow IPC stream.
func NewIPC(out io.Writer, schema *arrow.Schema) Writer {
	return &ipcWriter{out: out, stream: ipc.NewWriter(out, ipc.WithSchema(schema))}
}

func (w *ipcWriter) write(_ context.Context, record arrow.RecordBatch) error {
	w.started = true
	return w.stream.Write(record)
}

func (w *ipcWriter) finish(whole bool) (err error) {
	if whole {
		return w.stream.Close()
	}
	if w.started {
		_, err = io.WriteString(w.out, brokenMessage)
	}
	return err
}
