package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/pflag"

	"github.com/pqgpu/parquet-gpu/internal/cli/render"
	"github.com/pqgpu/parquet-gpu/internal/format/variant"
	"github.com/pqgpu/parquet-gpu/internal/plan/deltalog"
	"github.com/pqgpu/parquet-gpu/internal/plan/listing"
	"github.com/pqgpu/parquet-gpu/internal/urls"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

var checkCommand = command{
	name: "check", operands: manyFiles,
	summary: "decode every value, and say where a file is damaged",
	details: `Decodes every value, verifies checksums and that strings are UTF-8, and prints a line for each
file. A bad file's line has the place and the code of its first error. The exit status is 1 if
any file is bad. A folder or a glob stands for the files in it, and a Delta table for its live ones,
after which it is read as a table.

It also compares the statistics, page indexes and bloom filters with the values. Where a filter
could lose rows by them it warns, and the file is still ok.`,
	setup: func(flags *pflag.FlagSet) action { return checkOptions{decodingFlags(flags)}.run },
}

type checkOptions struct{ *decoding }

func (o checkOptions) run(ctx context.Context, c *console, operands []string) (failure error) {
	// Neither the range of a unit nor a calendar makes a file unsound.
	if o.noRebase = true; !o.int96Given {
		o.int96 = arrow.Second
	}
	files := c.expand(ctx, operands)
	for i, file := range files {
		path, result, err := file.Label, "", file.err
		if file.isTable {
			result, err = o.checkTable(ctx, c, file.input)
		} else if err == nil {
			result, err = o.check(ctx, c, file.input, fmt.Sprintf("[%d/%d] %s", i+1, len(files), path))
		}
		if err != nil {
			// Neither says anything about the file.
			if ctx.Err() != nil || errors.Is(err, pqgpu.ErrNoGPU) {
				return err
			}
			result, failure = verdict(err)+": "+explain(withoutPath(err)), errReported
		}
		if c.printf("%s\n", render.Escape(path+": "+result)); c.stdout.err != nil {
			return c.stdout.err
		}
	}
	return failure
}

// checkTable reads a Delta table as one, for what its files alone do not show: a damaged deletion
// vector, or a file that does not fit the schema.
func (o checkOptions) checkTable(ctx context.Context, c *console, in input) (string, error) {
	table, err := c.dataset(ctx, in.Store, in.Name)
	if err != nil {
		return "", err
	}
	var rows int64
	for record, err := range pqgpu.Records(ctx, table, o.options()...) {
		if err != nil {
			return "", err
		}
		rows += record.NumRows()
	}
	return "ok: a table of " + render.Count(rows, "row"), nil
}

// checkable is a file, a Delta table, or a folder or glob that cannot be listed.
type checkable struct {
	input
	isTable bool
	err     error
}

func (c *console) expand(ctx context.Context, operands []string) (files []checkable) {
	for _, operand := range operands {
		in, err := c.locate(ctx, operand)
		found := []input{in}
		if err == nil && !c.isOneFile(ctx, in) {
			found, err = c.checkables(ctx, in)
		}
		if err != nil {
			files = append(files, checkable{input: input{Label: cmp.Or(in.Label, operand)}, err: err})
			continue
		}
		for _, file := range found {
			files = append(files, checkable{input: file})
		}
		if in.isDeltaTable(ctx) {
			files = append(files, checkable{input: in, isTable: true})
		}
	}
	return files
}

func (in input) isDeltaTable(ctx context.Context) bool {
	if urls.Location(in).IsOnWeb() {
		return false
	}
	for _, err := range cmp.Or(in.Store, pqgpu.LocalStore()).List(ctx, strings.TrimSuffix(in.Name, "/")+"/"+deltalog.Folder) {
		return err == nil
	}
	return false
}

// checkables returns the files of a folder or a glob. Those of a table that cannot be read as one can still be checked.
func (c *console) checkables(ctx context.Context, in input) ([]input, error) {
	dataset, err := c.dataset(ctx, in.Store, in.Name)
	if refused, ok := errors.AsType[*listing.RefusedError](err); ok && strings.TrimSuffix(refused.Folder, "/") == strings.TrimSuffix(in.Name, "/") {
		dataset, err = c.dataset(ctx, in.Store, listing.Glob(refused.Folder))
	}
	if err != nil {
		return nil, err
	}
	files, _ := filesOf(dataset, in.Store)
	return files, nil
}

// check reads a whole file, and describes it if it is good.
func (o checkOptions) check(ctx context.Context, c *console, in input, label string) (string, error) {
	file, err := in.open(ctx)
	if err != nil {
		return "", err
	}
	defer file.close()
	reader, err := file.Records(ctx, o.options(pqgpu.WithUTF8Validation())...)
	if err != nil {
		return "", err
	}
	defer reader.Release()

	audit, err := o.audit(file.bytes)
	if err != nil {
		return "", err
	}

	var rows atomic.Int64
	defer c.progress(label, func() float64 { return float64(rows.Load()) / float64(max(file.NumRows(), 1)) })()
	for reader.Next() {
		if err := variant.Check(reader.RecordBatch()); err != nil {
			return "", err
		}
		if err := audit.Add(reader.RecordBatch()); err != nil {
			return "", err
		}
		rows.Add(reader.RecordBatch().NumRows())
	}
	stats := reader.Stats()
	return fmt.Sprintf("ok: %s, %s, decoded on the %v%s",
		render.Count(rows.Load(), "row"), render.Count(stats.Pages, "page"), stats.Backend, audit.warnings()), reader.Err()
}

// verdict tells a damaged file from one that may be sound.
func verdict(err error) string {
	if _, ok := errors.AsType[*pqgpu.CorruptError](err); ok && !errors.Is(err, pqgpu.ErrChanged) {
		return "corrupt"
	}
	if _, ok := errors.AsType[*pqgpu.UnsupportedError](err); ok {
		return "unsupported"
	}
	return "not read"
}
