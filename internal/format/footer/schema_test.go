package footer

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/metadata"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/pages"
)

// set points an optional Thrift field at a number.
func set[T ~int32 | ~int64](field **T, value int64) { *field = new(T(value)) }

// insertGroups puts nested groups before the first column.
func insertGroups(m *metadata.FileMetaData, name string, children ...int64) {
	for _, n := range slices.Backward(children) {
		group := *m.GetSchema()[0]
		group.Name = name
		set(&group.NumChildren, n)
		m.FileMetaData.Schema = slices.Insert(m.GetSchema(), 1, &group)
	}
}

func TestOddSchemasThatRead(t *testing.T) {
	converted := pqschema.ConvertedTypes
	for name, c := range map[string]struct {
		edit func(m *metadata.FileMetaData)
		want string
	}{
		"unknown converted type": {func(m *metadata.FileMetaData) { set(&m.GetSchema()[1].ConvertedType, 99) }, "int32"},
		"UTF8 on INT32":          {func(m *metadata.FileMetaData) { set(&m.GetSchema()[1].ConvertedType, int64(converted.UTF8)) }, "int32"},
		"DECIMAL of no digits":   {func(m *metadata.FileMetaData) { set(&m.GetSchema()[1].ConvertedType, int64(converted.Decimal)) }, "int32"},
		"leaf with no children":  {func(m *metadata.FileMetaData) { set(&m.GetSchema()[1].NumChildren, 0) }, "int32"},
		"parquet-cpp's NA":       {func(m *metadata.FileMetaData) { set(&m.GetSchema()[1].ConvertedType, int64(converted.NA)) }, "null"},
		"ten digits in INT32": {func(m *metadata.FileMetaData) {
			e := m.GetSchema()[1]
			set(&e.ConvertedType, int64(converted.Decimal))
			set(&e.Precision, 10)
			allocate(&e.LogicalType)
			allocate(&e.LogicalType.DECIMAL)
			e.LogicalType.DECIMAL.Precision = 10
		}, "decimal(10, 0)"},
		"UUID on INT32": {func(m *metadata.FileMetaData) {
			allocate(&m.GetSchema()[1].LogicalType)
			allocate(&m.GetSchema()[1].LogicalType.UUID)
		}, "int32"},
		"INTERVAL marked always null": {func(m *metadata.FileMetaData) {
			e := m.GetSchema()[1]
			set(&e.Type, 7)
			set(&e.TypeLength, 12)
			set(&e.ConvertedType, int64(converted.Interval))
			allocate(&e.LogicalType)
			allocate(&e.LogicalType.UNKNOWN)
		}, "fixed_size_binary[12]"},
		"groups without leaves": {func(m *metadata.FileMetaData) {
			insertGroups(m, "g", 1, 0)
			set(&m.GetSchema()[0].NumChildren, 3)
		}, "int32"},
		"DATE on a group": {func(m *metadata.FileMetaData) {
			insertGroups(m, "g", 1)
			set(&m.GetSchema()[1].ConvertedType, int64(converted.Date))
		}, "struct"},
		"MAP_KEY_VALUE marked always null": {func(m *metadata.FileMetaData) {
			insertGroups(m, "g", 1, 2)
			set(&m.GetSchema()[0].NumChildren, 1)
			set(&m.GetSchema()[1].ConvertedType, int64(converted.MapKeyValue))
			allocate(&m.GetSchema()[1].LogicalType)
			allocate(&m.GetSchema()[1].LogicalType.UNKNOWN)
			set(&m.GetSchema()[2].RepetitionType, 2)
		}, "map"},
	} {
		t.Run(name, func(t *testing.T) {
			f, err := open(edited(t, c.edit), nil)
			check(t, err)
			tree := must(schema.Build(f.Meta, schema.Options{}))
			if got := tree.Arrow.Field(0).Type.String(); !strings.HasPrefix(got, c.want) || len(tree.Leaves) != 2 {
				t.Errorf("got %s and %d leaves, want %s and 2", got, len(tree.Leaves), c.want)
			}
		})
	}
}

func TestBadSchemas(t *testing.T) {
	for words, edit := range map[string]func(m *metadata.FileMetaData){
		"no root":                  func(m *metadata.FileMetaData) { m.FileMetaData.Schema = nil },
		"claims 2147483647 fields": func(m *metadata.FileMetaData) { set(&m.GetSchema()[0].NumChildren, math.MaxInt32) },
		"claims -1 fields":         func(m *metadata.FileMetaData) { set(&m.GetSchema()[1].NumChildren, -1) },
		"belongs to no group":      func(m *metadata.FileMetaData) { set(&m.GetSchema()[0].NumChildren, 1) },
		"physical type 8":          func(m *metadata.FileMetaData) { set(&m.GetSchema()[1].Type, 8) },
		"repetition 3":             func(m *metadata.FileMetaData) { set(&m.GetSchema()[1].RepetitionType, 3) },
		"length":                   func(m *metadata.FileMetaData) { set(&m.GetSchema()[1].Type, 7) },
	} {
		_, err := open(edited(t, edit), nil)
		wantCorrupt(t, err, pages.BadSchema, words)
	}
}

func TestSchemaLimits(t *testing.T) {
	nested := func(name string, groups int) error {
		_, err := open(edited(t, func(m *metadata.FileMetaData) { insertGroups(m, name, slices.Repeat([]int64{1}, groups)...) }), nil)
		return err
	}
	check(t, nested("g", testLimits.Depth-1))
	wantOption(t, nested("g", testLimits.Depth), "pqgpu.WithLimits", "deeper")
	wantOption(t, nested(strings.Repeat("g", 10_000), testLimits.Depth-1), "pqgpu.WithLimits", "paths")
}
