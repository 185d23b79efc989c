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
	options := append(defaults("", new(schema.AsStruct())), pqgpu.WithSchema(fields), pqgpu.WithFilter(predicate))
	if mapping != nil {
		options = append(options, pqgpu.WithNameMapping(names(mapping, map[int][]string{})))
	}
	return options, cmp.Or(fieldsErr, err)
}

func names(fields []iceberg.MappedField, byID map[int][]string) map[int][]string {
	for _, f := range fields {
		names(f.Fields, byID)[f.ID()] = f.Names
	}
	return byID
}

func defaults(prefix string, parent iceberg.NestedType) (options []pqgpu.ReadOption) {
	for _, f := range parent.Fields() {
		path := prefix + f.Name + "."
		if _, list := parent.(*iceberg.ListType); list {
			path = prefix
		}
		if text, ok := f.InitialDefault.(string); ok && (f.Type.Type() == "binary" || f.Type.Type() == "fixed") {
			f.InitialDefault, _ = hex.DecodeString(text)
		}
		if nested, ok := f.Type.(iceberg.NestedType); ok {
			options = append(options, defaults(path, nested)...)
		}
		options = append(options, pqgpu.WithDefault(path[:len(path)-1], value(f.InitialDefault)))
	}
	return options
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
