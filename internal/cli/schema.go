package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/pflag"

	"github.com/pqgpu/parquet-gpu/internal/cli/render"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

var schemaCommand = command{
	name: "schema", operands: manyFiles,
	summary: "print the fields and their types",
	details: `Prints the fields that "pqgpu cat" gives for the same files, folders and globs, with their Arrow
types. It reads only footers.`,
	setup: func(flags *pflag.FlagSet) action {
		asJSON := flags.Bool("json", false, "print JSON")
		return func(ctx context.Context, c *console, files []string) error {
			return c.use(ctx, files, func(s pqgpu.Source) error {
				all, err := schemaOf(ctx, s)
				switch {
				case err != nil:
					return err
				case *asJSON:
					return c.printJSON(map[string]any{"schema": describe(all.Fields())})
				}
				c.printf("%s", render.Grid("", append([][]string{fieldHeader}, fieldRows(nil, describe(all.Fields()), "", 1<<16)...)))
				return nil
			})
		}
	},
}

// field is a field as reports have it.
type field struct {
	Name     string  `json:"name"`
	Type     string  `json:"type"`
	Nullable bool    `json:"nullable"`
	ID       *int    `json:"field_id,omitempty"`
	Children []field `json:"children,omitempty"`
}

func describe(fields []arrow.Field) []field {
	described := make([]field, len(fields))
	for i, f := range fields {
		d := &described[i]
		*d = field{Name: f.Name, Type: render.TypeName(f.Type), Nullable: f.Nullable, Children: describe(schema.Children(f.Type))}
		if fixed, ok := f.Type.(*arrow.FixedSizeListType); ok {
			d.Type = fmt.Sprintf("%s[%d]", fixed.Name(), fixed.Len())
		} else if len(d.Children) > 0 && f.Type.ID() != arrow.EXTENSION {
			d.Type = f.Type.Name()
		}
		text, _ := f.Metadata.GetValue("PARQUET:field_id")
		if id, err := strconv.Atoi(text); err == nil && id >= 0 {
			d.ID = &id
		}
	}
	return described
}

func (f *field) nulls() string {
	if f.Nullable {
		return "nullable"
	}
	return "required"
}

var fieldHeader = []string{"field", "type", "nulls"}

// fieldRows cuts names and types to a width.
func fieldRows(rows [][]string, fields []field, indent string, width int) [][]string {
	for _, f := range fields {
		rows = append(rows, []string{indent + render.Clip(f.Name, width), render.Clip(f.Type, width), f.nulls()})
		rows = fieldRows(rows, f.Children, indent+"  ", width)
	}
	return rows
}
