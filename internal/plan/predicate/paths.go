package predicate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/format/variant"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate/syntax"
)

// PathColumn is a column of a read that has the values at a path into a VARIANT.
type PathColumn struct {
	Text string // the path as a filter spells it, and the column's name
	Type arrow.DataType
}

// Root returns the name that a path column needs, as Columns does.
func (c PathColumn) Root() string {
	r, _ := syntax.ParseReference(c.Text)
	return rootOf(r.Name)
}

// BindPaths returns some path columns as a filter that tests each once, in their order. So its Fields
// are what reads them, and its tests have their paths in those.
func BindPaths(columns []PathColumn, strict bool, s *arrow.Schema) (*Bound, error) {
	all := new(Bound)
	for _, c := range columns {
		t, err := c.bind(strict, s)
		if err != nil {
			return nil, fmt.Errorf("the path %q: %w", c.Text, err)
		}
		all.Operands = append(all.Operands, &Bound{Test: t})
	}
	return all, nil
}

// Check refuses a column that no schema can have.
func (c PathColumn) Check() error {
	_, err := syntax.ParseReference(c.Text)
	if err == nil && !schema.IsVariant(c.Type) && (c.Type == nil || variant.ReadAs(c.Type) == 0) {
		err = fmt.Errorf("no value of a VARIANT reads as %v", c.Type)
	}
	if err != nil {
		return fmt.Errorf("the path %q: %w", c.Text, err)
	}
	return nil
}

func (c PathColumn) bind(strict bool, s *arrow.Schema) (*Test, error) {
	r, err := syntax.ParseReference(c.Text)
	if err != nil {
		return nil, err
	}
	at, err := scope{fields: s.Fields()}.locate(r.Name)
	if err != nil {
		return nil, err
	}
	if !schema.IsVariant(at.t) {
		return nil, fmt.Errorf("it leads to a %s, and not into a VARIANT", at.t.Name())
	}
	path := &schema.VariantPath{Name: c.Text, Type: c.Type, Takes: variant.ReadAs(c.Type), Strict: strict}
	path.Steps, err = stepsOf(at.inside, r.Subscripts)
	return &Test{Path: append(slices.Clip(at.path), c.Text), Variant: &Variant{VariantPath: path}}, err
}

// typeNames has the types that the text of a path column may name, beside decimal(precision,scale).
var typeNames = map[string]arrow.DataType{
	"bool": arrow.FixedWidthTypes.Boolean, "float32": arrow.PrimitiveTypes.Float32, "float64": arrow.PrimitiveTypes.Float64,
	"int8": arrow.PrimitiveTypes.Int8, "int16": arrow.PrimitiveTypes.Int16, "int32": arrow.PrimitiveTypes.Int32, "int64": arrow.PrimitiveTypes.Int64,
	"uint8": arrow.PrimitiveTypes.Uint8, "uint16": arrow.PrimitiveTypes.Uint16, "uint32": arrow.PrimitiveTypes.Uint32, "uint64": arrow.PrimitiveTypes.Uint64,
	"string": arrow.BinaryTypes.String, "binary": arrow.BinaryTypes.Binary, "uuid": extensions.NewUUIDType(), "variant": schema.VariantType(false),
	"date": arrow.FixedWidthTypes.Date32, "time": arrow.FixedWidthTypes.Time64us,
	"timestamp": arrow.FixedWidthTypes.Timestamp_us, "timestamp_ntz": &arrow.TimestampType{Unit: arrow.Microsecond},
	"timestamp_ns": arrow.FixedWidthTypes.Timestamp_ns, "timestamp_ntz_ns": &arrow.TimestampType{Unit: arrow.Nanosecond},
}

// ParseColumn reads a column as the command line, C and Python name one. Text such as event.user.id::int64 is
// a path and its type. Any other is a name, which is returned with no type: Pig gives columns names such as users::id.
func ParseColumn(text string) (PathColumn, error) {
	at := strings.LastIndex(text, "::")
	if at < 0 || !strings.ContainsAny(text[:at], `.["`) {
		return PathColumn{Text: text}, nil
	}
	c, name, decimal := PathColumn{Text: text[:at]}, strings.ToLower(strings.ReplaceAll(text[at+2:], " ", "")), new(arrow.Decimal128Type)
	if _, err := fmt.Sscanf(name+"$", "decimal(%d,%d)$", &decimal.Precision, &decimal.Scale); err == nil {
		c.Type = decimal
	} else if c.Type = typeNames[name]; c.Type == nil {
		return c, fmt.Errorf("the path %q: there is no type %q; choose from %s and decimal(precision,scale)",
			c.Text, text[at+2:], strings.Join(slices.Sorted(maps.Keys(typeNames)), ", "))
	}
	return c, nil
}
