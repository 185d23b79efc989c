package pqiceberg

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func readOptions(schema *iceberg.Schema, mapping iceberg.NameMapping, rowFilter iceberg.BooleanExpression) ([]pqgpu.ReadOption, error) {
	fields, fieldsErr := table.SchemaToArrowSchema(schema, nil, true, false)
	predicate, err := translate(schema, rowFilter)
	options, defaultsErr := defaults("", new(schema.AsStruct()))
	options = append(options, pqgpu.WithSchema(fields), pqgpu.WithFilter(predicate))
	if mapping != nil {
		options = append(options, pqgpu.WithNameMapping(names(mapping, map[int][]string{})))
	}
	return options, cmp.Or(fieldsErr, err, defaultsErr)
}

func names(fields []iceberg.MappedField, byID map[int][]string) map[int][]string {
	for _, f := range fields {
		names(f.Fields, byID)[f.ID()] = f.Names
	}
	return byID
}

func defaults(prefix string, parent iceberg.NestedType) (options []pqgpu.ReadOption, err error) {
	for _, f := range parent.Fields() {
		path := prefix + f.Name + "."
		if _, list := parent.(*iceberg.ListType); list {
			path = prefix
		}
		_, fixed := f.Type.(iceberg.FixedType)
		if text, ok := f.InitialDefault.(string); ok && (fixed || f.Type.Equals(iceberg.PrimitiveTypes.Binary)) {
			if f.InitialDefault, err = hex.DecodeString(text); err != nil {
				return nil, fmt.Errorf("the default of column %q is %q, which is not hexadecimal: %w", path[:len(path)-1], text, err)
			}
		}
		if nested, ok := f.Type.(iceberg.NestedType); ok {
			inner, err := defaults(path, nested)
			if options = append(options, inner...); err != nil {
				return nil, err
			}
		}
		options = append(options, pqgpu.WithDefault(path[:len(path)-1], value(f.InitialDefault)))
	}
	return options, nil
}

// partition returns a file's values of the top-level columns that its spec takes as they are.
func partition(f iceberg.DataFile, spec *iceberg.PartitionSpec, schema *iceberg.Schema) map[string]any {
	values, stored := map[string]any{}, f.Partition()
	for _, key := range spec.Fields() {
		if name, ok := schema.FindColumnName(key.SourceID()); ok && key.Transform == (iceberg.IdentityTransform{}) {
			values[name] = value(stored[key.FieldID])
		}
	}
	return values
}

// value returns one of iceberg-go's values as pqgpu takes it.
func value(v any) any {
	switch v := v.(type) {
	case iceberg.Time:
		return v.ToTime().UTC().Format("15:04:05.999999")
	case interface{ ToTime() time.Time }:
		return v.ToTime().UTC().Format(time.RFC3339Nano)
	case fmt.Stringer: // a decimal or a UUID
		return v.String()
	}
	return v
}
