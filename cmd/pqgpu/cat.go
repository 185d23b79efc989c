package main

import (
	"context"
	"math"

	"github.com/spf13/pflag"

	"github.com/pqgpu/parquet-gpu/cmd/pqgpu/internal/render"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

var catCommand = command{
	name: "cat", operands: manyFiles,
	summary: "print the rows of files, folders and globs",
	details: `Prints rows: by default the first 20 as a table, and in any other format all of them. The format
ipc is an Arrow IPC stream. Several files, folders and globs read as one, with a column for each
key of their key=value folders.

  pqgpu cat --columns name,address.city --limit 5 people.parquet
  pqgpu cat --where "status >= 500 and url is not null" logs/
  pqgpu cat --format jsonl people.parquet | jq .name`,
	setup: func(flags *pflag.FlagSet) action {
		o := &catOptions{format: formatTable, limit: noLimit}
		o.selection = selectionFlags(flags)
		flags.FuncP("limit", "n", "print only the first `N` rows", atLeast(&o.limit, 0))
		flags.FuncP("format", "f", "print as `table|jsonl|csv|ipc` (default table)", oneOf(&o.format,
			map[string]format{"table": formatTable, "jsonl": formatJSONL, "csv": formatCSV, "ipc": formatIPC}))
		o.decoding = decodingFlags(flags)
		return o.run
	},
}

type format int

const (
	formatTable format = iota
	formatJSONL
	formatCSV
	formatIPC
)

const (
	noLimit   = -1
	tableRows = 20 // unless there is a limit
)

type catOptions struct {
	*decoding
	*selection
	limit  int64
	format format
}

func (o *catOptions) run(ctx context.Context, c *console, files []string) error {
	if o.format == formatIPC && c.stdoutWidth > 0 {
		return usagef("ipc is binary: send it to a file or a pipe")
	}
	if err := o.check(); err != nil {
		return err
	}
	if o.limit == noLimit && o.format == formatTable {
		o.limit = tableRows
	}
	return use(ctx, files, func(s source) error { return o.cat(ctx, c, s) })
}

func (o *catOptions) cat(ctx context.Context, c *console, s source) error {
	reader, err := s.Records(ctx, o.options(o.limited(s)...)...)
	if err != nil {
		return err
	}
	defer reader.Release()
	rows := &head{RecordReader: reader, left: o.limit, peek: o.format == formatTable}
	if o.limit == noLimit {
		rows.left = math.MaxInt64
	}
	defer rows.drop()
	return render.Copy(ctx, o.writer(c, s, rows), rows)
}

// counted returns the source if it is a file, all of whose rows are selected.
func (o *catOptions) counted(s source) (_ *pqgpu.File, ok bool) {
	file, ok := s.(*pqgpu.File)
	return file, ok && o.filters == nil && o.rows == nil
}

func (o *catOptions) limited(s source) []pqgpu.ReadOption {
	if o.limit == noLimit {
		return o.selected()
	}
	rows := o.limit
	if _, counted := o.counted(s); !counted && o.format == formatTable && rows < math.MaxInt64 {
		rows++ // to know if there are more
	}
	return append(o.selected(), pqgpu.WithLimit(rows))
}

func (o *catOptions) writer(c *console, s source, rows *head) render.Writer {
	switch o.format {
	case formatJSONL:
		return render.NewJSONL(c.stdout)
	case formatCSV:
		return render.NewCSV(c.stdout, rows.Schema(), c.stdoutWidth > 0)
	case formatIPC:
		return render.NewIPC(c.stdout, rows.Schema())
	}
	if file, ok := o.counted(s); ok {
		return render.NewTable(c.stdout, rows.Schema(), file.NumRows(), c.stdoutWidth)
	}
	return render.NewOpenTable(c.stdout, rows.Schema(), func() bool { return rows.more }, c.stdoutWidth)
}
