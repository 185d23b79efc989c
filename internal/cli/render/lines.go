package render

import (
	"bufio"
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
)

// An appender appends the finished text of the i-th row or value to dst.
type appender func(dst []byte, i int) []byte

// A lineWriter writes a format that has a line for each row.
type lineWriter struct {
	out    *bufio.Writer
	header []byte // until it is written
	rowsOf func(arrow.RecordBatch) appender
}

func newLineWriter(out io.Writer, header []byte, rowsOf func(arrow.RecordBatch) appender) Writer {
	return &lineWriter{out: bufio.NewWriterSize(out, 64<<10), header: header, rowsOf: rowsOf}
}

func (w *lineWriter) write(ctx context.Context, record arrow.RecordBatch) error {
	row := w.rowsOf(record)
	line := w.header
	w.header = nil
	for i := range int(record.NumRows()) {
		if err := ctx.Err(); err != nil {
			return err
		}
		line = append(row(line, i), '\n')
		if _, err := w.out.Write(line); err != nil {
			return err
		}
		line = line[:0]
	}
	return nil
}

func (w *lineWriter) finish(whole bool) error {
	if whole {
		if _, err := w.out.Write(w.header); err != nil {
			return err
		}
	}
	return w.out.Flush()
}
