package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/pqgpu/parquet-gpu/internal/cli/render"
	"github.com/pqgpu/parquet-gpu/internal/cli/survey"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

var inspectCommand = command{
	name: "inspect", operands: oneFile,
	summary: "show how a file or a folder is laid out, and how it could read faster",
	details: `Shows a file's schema, row groups, codecs, encodings, page sizes, statistics and key-value
metadata, what the GPU backend would do on the host, and how the file could be written to read
faster. It reads through the file for the page headers and decodes nothing, so it needs no GPU.
The statistics are those that a filter would believe, so a column in a list has none.

Of a folder or a quoted glob it reads only the footers, and gives the totals, the most common
schema, and the files that have another. Its files and rows are those that "pqgpu count" has.`,
	setup: func(flags *pflag.FlagSet) action {
		var in inspection
		flags.BoolVar(&in.all, "all", false, "list every field, column, row group and file")
		flags.BoolVar(&in.json, "json", false, "print all of it as JSON")
		return func(ctx context.Context, c *console, files []string) error {
			located, err := c.locate(ctx, files[0])
			switch in.console = c; {
			case err != nil:
				return err
			case c.isOneFile(ctx, located):
				return inFile(located.Label, in.file(ctx, located))
			}
			return in.folder(ctx, located)
		}
	},
}

// Without --all, lists stop at these lengths.
const (
	shownColumns   = 30
	shownRowGroups = 8
	nameWidth      = 60
)

type inspection struct {
	*console
	all, json bool
}

func (in inspection) file(ctx context.Context, file input) error {
	opened, err := file.open(ctx)
	if err != nil {
		return err
	}
	defer opened.close()
	f, err := survey.New(opened.File, opened.bytes)
	if err != nil {
		return err
	}
	stop := in.progress(file.Label, f.Progress)
	err = f.Scan(ctx)
	stop()
	if err != nil {
		return err
	}
	if in.json {
		return cmp.Or(in.printJSON(fileReport(file.Label, opened.File, f)), f.Damage())
	}
	in.printf("%s: %s, %s, %s, %s\n", render.Escape(file.Label), render.Size(f.Size), render.Count(f.Rows, "row"),
		render.Count(len(f.RowGroups), "row group"), render.Count(len(f.Columns), "column"))
	if f.Writer != "" {
		in.printf("Written by %s\n", render.Clip(f.Writer, 2*nameWidth))
	}
	in.table("Schema", fieldHeader, fieldRows(nil, describe(opened.Schema().Fields()), "", nameWidth), shownColumns)
	in.rowGroups(f)
	in.columns(f)
	in.statistics(f)
	in.metadata(opened.File)
	in.list("On the host, with the GPU backend", f.HostWork(), "Only reading the file and its page headers.")
	in.list("To read faster", f.Advice(), "Nothing to change.")
	return f.Damage()
}

func (in inspection) rowGroups(f *survey.File) {
	var rows [][]string
	for i, group := range f.RowGroups {
		rows = append(rows, []string{
			strconv.Itoa(i), render.Number(group.Rows), render.Number(group.Pages), render.Size(group.Stored), render.Size(group.Decoded),
		})
	}
	in.table("Row groups", []string{"group", "rows", "pages", "stored", "decompressed"}, rows, shownRowGroups, 0, 1, 2, 3, 4)
}

func (in inspection) columns(f *survey.File) {
	title, columns := "Columns", slices.Clone(f.Columns)
	if !in.all && len(columns) > shownColumns {
		title = "Columns, largest first"
		slices.SortStableFunc(columns, func(a, b *survey.Column) int { return cmp.Compare(b.Stored, a.Stored) })
	}
	var rows [][]string
	for _, c := range columns {
		encodings := join(c.Encodings, survey.EncodingName)
		if c.Encrypted {
			encodings = "(encrypted)"
		}
		rows = append(rows, []string{
			render.Clip(c.Path, nameWidth), c.Physical.String(), join(c.Codecs, survey.CodecName),
			render.Size(c.Stored), render.Size(c.Decoded),
			render.Number(c.Pages), render.Size(c.MeanPage()), render.Size(c.LargestPage), encodings,
		})
	}
	header := []string{"column", "stored as", "codec", "stored", "decompressed", "pages", "mean page", "largest", "encodings"}
	in.table(title, header, rows, shownColumns, 3, 4, 5, 6, 7)
}

func (in inspection) statistics(f *survey.File) {
	const valueWidth = 36
	var rows [][]string
	for _, c := range f.Columns {
		row := []string{render.Clip(c.Path, nameWidth), "", "", ""}
		if c.Nulls >= 0 {
			row[1] = render.Number(c.Nulls)
		}
		if c.Min != nil {
			row[2], row[3] = bound(c, c.Min).Cell(valueWidth), bound(c, c.Max).Cell(valueWidth)
		}
		if c.Nulls >= 0 || c.Min != nil {
			rows = append(rows, row)
		}
	}
	in.table("Statistics", []string{"column", "nulls", "min", "max"}, rows, shownColumns, 1)
}

func (in inspection) metadata(f *pqgpu.File) {
	var rows [][]string
	for _, pair := range f.Metadata().KeyValueMetadata() {
		value := pair.GetValue()
		if !in.all {
			value = render.Clip(value, nameWidth)
		}
		rows = append(rows, []string{render.Clip(pair.Key, nameWidth), value})
	}
	in.table("Key-value metadata", []string{"key", "value"}, rows, shownColumns)
}

func join[T any](values []T, name func(T) string) string {
	return render.Clip(strings.Join(namesOf(values, name), ", "), 2*nameWidth)
}

// table prints a section. It aligns the columns listed in right to the right.
func (in inspection) table(title string, header []string, rows [][]string, limit int, right ...int) {
	if len(rows) == 0 {
		return
	}
	var more string
	if !in.all && len(rows) > limit {
		rows, more = rows[:limit], fmt.Sprintf("  and %s more (see --all)\n", render.Number(len(rows)-limit))
	}
	in.printf("\n%s\n%s%s", title, render.Grid("  ", append([][]string{header}, rows...), right...), more)
}

func (in inspection) list(title string, items []string, none string) {
	in.printf("\n%s\n", title)
	if len(items) == 0 {
		in.printf("  %s\n", none)
	}
	for _, item := range items {
		in.printf("  - %s\n", render.Escape(item))
	}
}
