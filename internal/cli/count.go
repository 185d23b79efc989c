package cli

import (
	"context"
	"math"

	"github.com/spf13/pflag"

	"github.com/pqgpu/parquet-gpu/pqgpu"
)

var countCommand = command{
	name: "count", operands: manyFiles,
	summary: "print the number of rows",
	details: `Prints the number of rows in files, folders and globs together. Without a filter it reads only
their footers.

  pqgpu count --where "status >= 500" logs/`,
	setup: func(flags *pflag.FlagSet) action {
		rows, d, stats := rowFlags(flags), decodingFlags(flags), statsFlag(flags)
		return func(ctx context.Context, c *console, files []string) error {
			return c.use(ctx, files, func(s pqgpu.Source) error {
				watching, stop := c.watch(false, *stats)
				n, err := d.count(ctx, c, s, append(rows.selected(), watching))
				if stop(); err == nil {
					c.printf("%d\n", n)
				}
				return err
			})
		}
	},
}

func (d *decoding) count(ctx context.Context, c *console, s pqgpu.Source, options []pqgpu.ReadOption) (n int64, _ error) {
	reader, err := d.read(ctx, c, s, 0, math.MaxInt64, false, append(options, pqgpu.WithColumns(), pqgpu.WithBatchSize(0))...)
	if err != nil {
		return 0, err
	}
	defer reader.Release()
	for reader.Next() {
		n += reader.RecordBatch().NumRows()
	}
	return n, reader.Err()
}
