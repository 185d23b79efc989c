package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/pqgpu/parquet-gpu/cmd/pqgpu/internal/render"
	"github.com/pqgpu/parquet-gpu/cmd/pqgpu/internal/survey"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
)

var inspectCommand = command{
	name: "inspect", operands: oneFile,
	summary: "show how a file is laid out, and how it could read faster",
	details: `Shows a file's schema, row groups, codecs, encodings and page sizes, what the GPU backend would
do on the host, and how the file could be written to read faster. It reads the page headers and
decodes nothing, so it needs no GPU.`,
	setup: func(flags *pflag.FlagSet) action {
		all := flags.Bool("all", false, "list every field, column and row group")
		return func(ctx context.Context, c *console, files []string) error {
			return inFile(files[0], inspection{console: c, all: *all}.run(ctx, files[0]))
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
	all bool
}

func (in inspection) run(ctx context.Context, path string) error {
	f, err := survey.Open(ctx, path)
	if err != nil {
		return err
	}
	defer f.Close()
	stop := in.progress(path, f.Progress)
	err = f.Scan(ctx)
	stop()
	if err != nil {
		return err
	}
	in.printf("%s: %s, %s, %s, %s\n", render.Escape(path), render.Size(f.Size), render.Count(f.Rows, "row"),
		render.Count(len(f.RowGroups), "row group"), render.Count(len(f.Columns), "column"))
	if f.Writer != "" {
		in.printf("Written by %s\n", render.Clip(f.Writer, 2*nameWidth))
	}
	in.table("Schema", []string{"field", "type", "nulls"}, fieldRows(nil, f.Fields, ""), shownColumns)
	in.rowGroups(f)
	in.columns(f)
	in.list("On the host, with the GPU backend", f.HostWork(), "Only reading the file and its page headers.")
	in.list("To read faster", f.Advice(), "Nothing to change.")
	return f.Damage()
}

func fieldRows(rows [][]string, nodes []*schema.Node, indent string) [][]string {
	for _, node := range nodes {
		typ, nulls := node.Field.Type.Name(), "required"
		if node.Leaf != nil {
			typ = render.TypeName(node.Field.Type)
		}
		if node.Field.Nullable {
			nulls = "nullable"
		}
		rows = append(rows, []string{indent + render.Clip(node.Field.Name, nameWidth), render.Clip(typ, nameWidth), nulls})
		rows = fieldRows(rows, node.Children, indent+"  ")
	}
	return rows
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

func join[T any](values []T, name func(T) string) string {
	names := make([]string, len(values))
	for i, value := range values {
		names[i] = name(value)
	}
	return render.Clip(strings.Join(names, ", "), 2*nameWidth)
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
