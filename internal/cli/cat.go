package cli

import (
	"cmp"
	"context"
	"math"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/pqgpu/parquet-gpu/internal/cli/render"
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
		o := &catOptions{limit: notGiven, tail: notGiven}
		o.selection = selectionFlags(flags)
		flags.FuncP("limit", "n", "print only the first `N` rows", atLeast(&o.limit, 0))
		flags.Func("offset", "pass over the first `N` rows, after any filter", atLeast(&o.offset, 0))
		flags.Func("tail", "print only the last `N` rows", atLeast(&o.tail, 0))
		flags.FuncP("format", "f", "print as `table|jsonl|csv|ipc` (default table, or what --output's name says)", oneOf(&o.format,
			map[string]format{"table": formatTable, "jsonl": formatJSONL, "csv": formatCSV, "ipc": formatIPC}))
		flags.StringVarP(&o.output, "output", "o", "", "write to `FILE`, which is left as it was unless all goes well")
		flags.BoolVar(&o.exactText, "exact-text", false, "in csv, put no ' before text that a spreadsheet would run as a formula")
		o.decoding, o.stats = decodingFlags(flags), statsFlag(flags)
		return o.run
	},
}

// A format is 0 until it is chosen.
type format int

const (
	formatTable format = iota + 1
	formatJSONL
	formatCSV
	formatIPC
)

var extensions = map[string]format{".jsonl": formatJSONL, ".ndjson": formatJSONL, ".csv": formatCSV, ".arrows": formatIPC}

const (
	notGiven  = -1
	tableRows = 20 // unless a flag says how many
)

type catOptions struct {
	*decoding
	stats *bool
	*selection
	limit, offset, tail int64
	format              format
	output              string
	exactText           bool
}

func (o *catOptions) run(ctx context.Context, c *console, files []string) error {
	if o.output == "" || o.output == "-" {
		o.output, o.format = "", cmp.Or(o.format, formatTable)
	}
	switch o.format = cmp.Or(o.format, extensions[strings.ToLower(filepath.Ext(o.output))]); {
	case strings.EqualFold(filepath.Ext(o.output), ".parquet"):
		return usagef("pqgpu does not write Parquet: name the output *.csv, *.jsonl or *.arrows")
	case o.format == 0:
		return usagef("the name %q says no format: give --format", o.output)
	case o.format == formatIPC && o.output == "" && c.stdoutWidth > 0:
		return usagef("ipc is binary: send it to a file or a pipe")
	case o.tail != notGiven && o.offset > 0:
		return usagef("give --offset or --tail, and not both")
	case o.limit == notGiven && o.tail == notGiven && o.format == formatTable && o.output == "":
		o.limit = tableRows
	case o.limit == notGiven:
		o.limit = math.MaxInt64
	}
	if err := o.check(); err != nil {
		return err
	}
	var rows int64
	if o.tail == notGiven && o.filters == nil && o.rows == nil && o.limit < math.MaxInt64-o.offset {
		rows = o.offset + o.limit + 1 // A table says whether there are more.
	}
	return c.redirected(o.output, files, func() error {
		return c.useFirst(ctx, files, rows, o.columns, func(s pqgpu.Source) error { return o.cat(ctx, c, s) })
	})
}

func (o *catOptions) cat(ctx context.Context, c *console, s pqgpu.Source) error {
	if o.tail != notGiven {
		all, err := o.count(ctx, c, s, o.selected())
		if err != nil {
			return err
		}
		o.offset = max(all-o.tail, 0)
	}
	limit := o.limit
	if _, counted := o.counted(s); !counted && o.format == formatTable && limit < math.MaxInt64 {
		limit++ // to know if there are more
	}
	watching, stop := c.watch(true, *o.stats)
	defer stop()
	reader, err := o.read(ctx, c, s, o.offset, limit, o.format == formatIPC, append(o.selected(), watching)...)
	if err != nil {
		return err
	}
	defer reader.Release()
	rows := &head{RecordReader: reader, left: o.limit, peek: o.format == formatTable}
	defer rows.drop()
	return render.Copy(ctx, o.writer(c, s, rows), rows)
}

// counted returns the source if it is a file, all of whose rows are selected.
func (o *catOptions) counted(s pqgpu.Source) (_ *pqgpu.File, ok bool) {
	file, ok := s.(*pqgpu.File)
	return file, ok && o.filters == nil && o.rows == nil && o.offset == 0
}

func (o *catOptions) writer(c *console, s pqgpu.Source, rows *head) render.Writer {
	switch o.format {
	case formatJSONL:
		return render.NewJSONL(c.stdout)
	case formatCSV:
		return render.NewCSV(c.stdout, rows.Schema(), render.CSV{Terminal: c.stdoutWidth > 0, Exact: o.exactText})
	case formatIPC:
		return render.NewIPC(c.stdout, rows.Schema())
	}
	if file, ok := o.counted(s); ok {
		return render.NewTable(c.stdout, rows.Schema(), file.NumRows(), c.stdoutWidth)
	}
	return render.NewOpenTable(c.stdout, rows.Schema(), func() bool { return rows.more }, c.stdoutWidth)
}
