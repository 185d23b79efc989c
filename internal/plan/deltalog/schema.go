package deltalog

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// describe gives a table its schema, its mapping and its keys.
func (t *Table) describe(p *protocol, m *metadata) error {
	if p == nil || m == nil {
		return fmt.Errorf("its log has no protocol or no metaData action up to version %d", t.Version)
	}
	mode, err := p.mappingMode(m)
	if err := cmp.Or(p.check(m), err); err != nil {
		return err
	}
	var root any
	c := converter{mode: mode, columns: map[string]column{}}
	var fields []arrow.Field
	var mapped []schema.MappedField
	if err = json.Unmarshal([]byte(m.SchemaString), &root); err == nil {
		fields, mapped, err = c.members(root, place{described: true})
	}
	if err != nil {
		return fmt.Errorf("its schema cannot be read: %w", err)
	}
	t.Schema, t.columns = arrow.NewSchema(fields, nil), c.columns
	for _, name := range m.PartitionColumns {
		i := slices.IndexFunc(mapped, func(f schema.MappedField) bool { return strings.EqualFold(f.Name, name) })
		if i < 0 {
			return fmt.Errorf("its partition column %q is not in its schema, or comes twice", name)
		}
		field, _ := t.Schema.FieldsByName(mapped[i].Name)
		t.Keys = append(t.Keys, Key{field[0], mapped[i].Stored})
		delete(t.columns, pathKey([]string{mapped[i].Name}))
		mapped = slices.Delete(mapped, i, i+1) // A file may store it too, but the log has the say.
	}
	t.Mapping = &schema.Mapping{ByID: mode == "id", Fields: mapped}
	return nil
}

// escapedBytes is how delta-rs writes a binary partition value. Spark writes its bytes as they are.
var escapedBytes = regexp.MustCompile(`^(\\u00[0-9a-fA-F]{2})+$`)

// valuesOf returns a file's value of each key. See "Partition Value Serialization".
func (t *Table) valuesOf(partition string) (values store.Values) {
	if len(t.Keys) == 0 {
		return nil
	}
	values, texts := make(store.Values, len(t.Keys)), parsePartition(partition)
	for _, key := range t.Keys {
		text, ok := texts[key.Stored]
		for name, other := range texts {
			if !ok && strings.EqualFold(name, key.Stored) {
				text = other
			}
		}
		if key.Type.ID() == arrow.BINARY && escapedBytes.MatchString(text) {
			data, _ := hex.DecodeString(strings.ReplaceAll(text, `\u00`, "")) // The pattern has checked it.
			text = string(data)
		}
		if values[key.Name] = nil; text != "" {
			values[key.Name] = &text
		}
	}
	return values
}

// converter turns a schema's JSON into Arrow's fields. See "Schema Serialization Format".
type converter struct {
	mode    string
	columns map[string]column
}

// place is where a field lies in a schema.
type place struct {
	path, stored []string
	depth        int
	described    bool // it is in no list or map, so it may have statistics
}

func (c *converter) members(structType any, in place) (fields []arrow.Field, mapped []schema.MappedField, _ error) {
	members, ok := get[[]any](structType, "fields")
	if !ok {
		return nil, nil, errors.New("a struct has no fields")
	}
	names := map[string]bool{}
	for _, member := range members {
		f, m, err := c.member(member, in)
		switch {
		case err != nil:
			return nil, nil, fmt.Errorf("column %q: %w", f.Name, err)
		case names[f.Name]:
			return nil, nil, fmt.Errorf("column %q comes twice", f.Name)
		case f.Type.ID() != arrow.NULL: // Spark leaves out a void column too.
			fields, mapped, names[f.Name] = append(fields, f), append(mapped, m), true
		}
	}
	return fields, mapped, nil
}

func (c *converter) member(member any, in place) (f arrow.Field, m schema.MappedField, err error) {
	f.Name, _ = get[string](member, "name")
	nullable, _ := get[any](member, "nullable")
	f.Nullable, m = nullable != false, schema.MappedField{Name: f.Name, Stored: f.Name, ID: -1}
	properties, _ := get[any](member, "metadata")
	if c.mode != "none" {
		stored, named := get[string](properties, "delta.columnMapping.physicalName")
		id, numbered := get[float64](properties, "delta.columnMapping.id")
		if !named || c.mode == "id" && (!numbered || id < 0 || float64(int32(id)) != id) {
			return f, m, errors.New("it lacks the physical name or the id that column mapping needs")
		}
		m.Stored, m.ID = stored, int32(id)
	}
	if c.mode != "id" {
		m.ID = -1
	}
	in.path, in.stored = append(slices.Clip(in.path), f.Name), append(slices.Clip(in.stored), m.Stored)
	declared, _ := get[any](member, "type")
	if f.Type, m.Members, err = c.convert(declared, in); err != nil {
		return f, m, err
	}
	wasFloat, err := checkTypeChanges(properties)
	if _, nested := f.Type.(arrow.NestedType); in.described && !nested {
		c.columns[pathKey(in.path)] = column{stored: in.stored, t: f.Type, wasFloat: wasFloat}
	}
	return f, m, err
}

// checkTypeChanges also reports whether older files have float32. See "Reader Requirements for Type Widening".
func checkTypeChanges(properties any) (wasFloat bool, _ error) {
	changes, _ := get[[]any](properties, "delta.typeChanges")
	for _, change := range changes {
		from, _ := get[string](change, "fromType")
		to, _ := get[string](change, "toType")
		if a, b := primitive(from), primitive(to); a == nil || b == nil || !schema.Widens(a, b) {
			return false, fmt.Errorf("its type has changed from %.40q to %.40q: %w", from, to, errors.ErrUnsupported)
		}
		wasFloat = wasFloat || from == "float"
	}
	return wasFloat, nil
}

func (c *converter) convert(declared any, in place) (_ arrow.DataType, members []schema.MappedField, _ error) {
	if in.depth++; in.depth > limit.Default.Depth {
		return nil, nil, fmt.Errorf("it is nested more than %d deep", limit.Default.Depth)
	}
	element := func(name, typeKey, nullKey string) (f arrow.Field, members []schema.MappedField, err error) {
		inner, _ := get[any](declared, typeKey)
		nullable, _ := get[any](declared, nullKey)
		f.Name, f.Nullable = name, nullKey != "" && nullable != false
		f.Type, members, err = c.convert(inner, place{depth: in.depth})
		return f, members, err
	}
	name, simple := declared.(string)
	if !simple {
		name, _ = get[string](declared, "type")
	}
	switch name {
	case "struct":
		fields, members, err := c.members(declared, in)
		return arrow.StructOf(fields...), members, err
	case "array":
		f, members, err := element("element", "elementType", "containsNull")
		if err != nil {
			return nil, nil, err
		}
		return arrow.ListOfField(f), members, nil
	case "map":
		key, inKeys, keyErr := element("key", "keyType", "")
		value, inValues, err := element("value", "valueType", "valueContainsNull")
		if err := cmp.Or(keyErr, err); err != nil {
			return nil, nil, err
		}
		return arrow.MapOfFields(key, value), []schema.MappedField{{Members: inKeys}, {Members: inValues}}, nil
	case "udt": // one of Spark's own, such as a vector
		stored, _ := get[any](declared, "sqlType")
		return (&converter{mode: "none"}).convert(stored, place{depth: in.depth})
	case "variant":
		return schema.VariantType(false), nil, nil
	}
	if t := primitive(name); t != nil {
		return t, nil, nil
	}
	return nil, nil, fmt.Errorf("it has the type %.40q: %w", name, errors.ErrUnsupported)
}

var primitives = map[string]arrow.DataType{
	"boolean": arrow.FixedWidthTypes.Boolean, "string": arrow.BinaryTypes.String, "binary": arrow.BinaryTypes.Binary,
	"byte": arrow.PrimitiveTypes.Int8, "short": arrow.PrimitiveTypes.Int16, "integer": arrow.PrimitiveTypes.Int32, "long": arrow.PrimitiveTypes.Int64,
	"float": arrow.PrimitiveTypes.Float32, "double": arrow.PrimitiveTypes.Float64, "date": arrow.FixedWidthTypes.Date32,
	"timestamp": arrow.FixedWidthTypes.Timestamp_us, "timestamp_ntz": &arrow.TimestampType{Unit: arrow.Microsecond},
	"decimal": &arrow.Decimal128Type{Precision: 10}, "void": arrow.Null, "null": arrow.Null,
}

var (
	decimalName = regexp.MustCompile(`^decimal\( *(\d+) *, *(\d+) *\)$`)
	charName    = regexp.MustCompile(`^(var)?char\(\d+\)$`)
)

// primitive returns the type of a name, or nil.
func primitive(name string) arrow.DataType {
	const mostDigits = 38
	if digits := decimalName.FindStringSubmatch(name); digits != nil {
		precision, _ := strconv.Atoi(digits[1]) // Too many digits give the largest int.
		scale, _ := strconv.Atoi(digits[2])
		if precision >= 1 && precision <= mostDigits && scale <= precision {
			return &arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)}
		}
	}
	if charName.MatchString(name) {
		return arrow.BinaryTypes.String
	}
	return primitives[name]
}

// get returns a member of a JSON object, if that has one of the type.
func get[T any](object any, name string) (member T, ok bool) {
	members, _ := object.(map[string]any)
	member, ok = members[name].(T)
	return member, ok
}
