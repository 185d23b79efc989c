package gostruct

import (
	"encoding"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/format/variant"
	"github.com/pqgpu/parquet-gpu/internal/host/number"
)

// takesEncoding reports whether a type is a struct for a VARIANT's stored bytes, and not for its fields.
func takesEncoding(t reflect.Type) bool {
	t = pointee(t)
	return isRecord(t) && slices.ContainsFunc(membersOf(t), func(m member) bool {
		return strings.EqualFold(m.column, schema.VariantMetadata) && isBytes(m.Type, reflect.Slice)
	})
}

// variants fills values of any type from a VARIANT, whose types show only row by row.
func variants(at place, t reflect.Type) filler {
	return func(to values, a arrow.Array, from int) error {
		column, _ := variant.ColumnOf(a)
		for i := range to.count {
			if column.IsNull(from + i) {
				continue
			}
			r, v := column.Open(from + i)
			if err := setVariant(reflect.NewAt(t, to.at(i)).Elem(), &r, v); r.Err != nil {
				return variant.Corrupt(at.column, r.Err)
			} else if err != nil {
				return fmt.Errorf("field %s is %v, which cannot take the VARIANT of column %q: %w", at.field, t, at.column, err)
			}
		}
		return nil
	}
}

// plainValue returns what an any gets. All integers are int64, since their widths depend on how a file shreds them.
func plainValue(r *variant.Reader, v variant.Value) any {
	switch t := v.Type; {
	case t == variant.Object:
		object := make(map[string]any, min(v.Len(), 64))
		for key, member := range r.Members(v) {
			object[string(key)] = plainValue(r, member)
		}
		return object
	case t == variant.Array:
		elements := make([]any, 0, min(v.Len(), 64))
		for _, member := range r.Members(v) {
			elements = append(elements, plainValue(r, member))
		}
		return elements
	case t == variant.String:
		return string(v.Bytes)
	case variant.Integers.Has(t):
		return v.Int()
	case variant.Booleans.Has(t):
		return t == variant.True
	case t == variant.Double:
		return v.Float()
	case t == variant.Float:
		return float32(v.Float())
	case t.IsDecimal():
		return json.Number(number.AppendDecimal(nil, v.Digits(), int(v.Scale)))
	case t == variant.Binary:
		return append([]byte{}, v.Bytes...)
	case t == variant.Time:
		return string(number.AppendClock(nil, v.Int(), time.Microsecond))
	case t == variant.UUID:
		return string(number.AppendUUID(nil, v.Bytes))
	case t == variant.Null:
		return nil
	}
	return v.Time()
}

// setVariant sets a value that is zero, and leaves it so for a null.
func setVariant(to reflect.Value, r *variant.Reader, v variant.Value) error {
	switch t, kind := to.Type(), to.Kind(); {
	case v.Type == variant.Null:
		return nil
	case isAny(t), isObject(t) && t.Key() == objectType.Key() && v.Type == variant.Object:
		to.Set(reflect.ValueOf(plainValue(r, v)).Convert(t))
		return nil
	case t == reflect.TypeFor[json.RawMessage]():
		text, err := json.Marshal(plainValue(r, v))
		to.SetBytes(text)
		return err
	case kind == reflect.Pointer:
		to.Set(reflect.New(t.Elem()))
		return setVariant(to.Elem(), r, v)
	case isSQLNull(t):
		to.Field(1).SetBool(true)
		return setVariant(to.Field(0), r, v)
	case v.Type == variant.Object && isRecord(t), v.Type == variant.Object && kind == reflect.Map && t.Key().Kind() == reflect.String:
		return setFields(to, r, v)
	case v.Type == variant.Array && kind == reflect.Slice, v.Type == variant.Array && kind == reflect.Array && t.Len() == v.Len():
		return setElements(to, r, v)
	case v.Type < variant.Object && setPrimitive(to, v):
		return nil
	case v.Type >= variant.Object:
		return fmt.Errorf("an %v of %d members does not fit %v", v.Type, v.Len(), t)
	}
	return fmt.Errorf("the %v %.60q does not fit %v", v.Type, fmt.Sprint(plainValue(r, v)), to.Type())
}

func setElements(to reflect.Value, r *variant.Reader, v variant.Value) error {
	isSlice, i := to.Kind() == reflect.Slice, 0
	if isSlice {
		to.Set(reflect.MakeSlice(to.Type(), 0, min(v.Len(), 64)))
	}
	for _, member := range r.Members(v) {
		if isSlice {
			to.Grow(1)
			to.SetLen(i + 1)
		}
		if err := setVariant(to.Index(i), r, member); err != nil {
			return fmt.Errorf("[%d]: %w", i, err)
		}
		i++
	}
	return nil
}

// setFields fills a map, or those of a struct's fields that an object has.
func setFields(to reflect.Value, r *variant.Reader, v variant.Value) (err error) {
	t := to.Type()
	if t.Kind() == reflect.Map {
		to.Set(reflect.MakeMap(t))
	}
	for key, member := range r.Members(v) {
		if t.Kind() == reflect.Map {
			value := reflect.New(t.Elem()).Elem()
			err = setVariant(value, r, member)
			to.SetMapIndex(reflect.ValueOf(string(key)).Convert(t.Key()), value)
		} else if field := fieldOf(to, string(key), v, r); field.IsValid() {
			field.SetZero()
			err = setVariant(field, r, member)
		}
		if err != nil {
			return fmt.Errorf("%.60q: %w", key, err)
		}
	}
	return nil
}

// fieldOf returns the field of a struct that takes a key of an object, or the zero Value. As for columns, case
// is ignored only where the object lacks the field's very name.
func fieldOf(to reflect.Value, key string, object variant.Value, r *variant.Reader) reflect.Value {
	members := membersOf(to.Type())
	for i := range members {
		if m := &members[i]; m.IsExported() && m.key == key && (!m.embedded || m.named) {
			return to.FieldByIndex(m.Index)
		}
	}
	for i := range members {
		switch m := &members[i]; {
		case m.embedded && m.Type.Kind() == reflect.Struct:
			if field := fieldOf(to.FieldByIndex(m.Index), key, object, r); field.IsValid() {
				return field
			}
		case m.IsExported() && strings.EqualFold(m.key, key) && !r.Has(object, m.key):
			return to.FieldByIndex(m.Index)
		}
	}
	return reflect.Value{}
}

// setPrimitive reports whether the value fits.
func setPrimitive(to reflect.Value, v variant.Value) bool {
	const times = variant.Instants | variant.LocalTimes | 1<<variant.Date
	t, plain := to.Type(), plainValue(nil, v)
	text, isText := plain.(string)
	switch {
	case t == timeType && times.Has(v.Type), t.Kind() == reflect.Bool && variant.Booleans.Has(v.Type):
		to.Set(reflect.ValueOf(plain).Convert(t))
	case t == durationType && v.Type == variant.Time:
		to.SetInt(v.Int() * int64(time.Microsecond))
		return to.Int()/int64(time.Microsecond) == v.Int()
	case t == numberType && variant.Numbers.Has(v.Type), t.Kind() == reflect.String && v.Type.IsDecimal():
		to.SetString(fmt.Sprint(plain))
	case variant.Numbers.Has(v.Type):
		return setNumber(to, v)
	case isBytes(t, reflect.Slice) && (v.Type == variant.Binary || v.Type == variant.String || v.Type == variant.UUID):
		to.SetBytes(append([]byte{}, v.Bytes...))
	case isBytes(t, reflect.Array) && (v.Type == variant.Binary || v.Type == variant.UUID) && t.Len() == len(v.Bytes):
		copy(to.Bytes(), v.Bytes)
	case isText && t.Kind() == reflect.String:
		to.SetString(text)
	case isText && t == timeType:
		value, err := parseTime(text)
		to.Set(reflect.ValueOf(value))
		return err == nil
	case isText && reflect.PointerTo(t).Implements(unmarshalerType):
		return to.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text)) == nil
	default:
		return false
	}
	return true
}

// setNumber gives an integer only a whole number that it holds. A float gets the nearest, as it would from JSON.
func setNumber(to reflect.Value, v variant.Value) bool {
	if to.CanInt() && variant.Integers.Has(v.Type) {
		to.SetInt(v.Int())
		return to.Int() == v.Int()
	}
	if !variant.Exact.Has(v.Type) && to.CanFloat() {
		to.SetFloat(v.Float())
		return !to.OverflowFloat(v.Float())
	}
	exact := new(big.Rat)
	if variant.Exact.Has(v.Type) {
		exact.Mul(exact.SetInt(v.Digits()), powerOfTen(-int(v.Scale)))
	} else if exact.SetFloat64(v.Float()) == nil {
		return false
	}
	if to.CanFloat() {
		nearest, _ := exact.Float64()
		to.SetFloat(nearest)
		return true
	}
	return isInteger(to.Type()) && setExact(to.Type(), to.Addr().UnsafePointer(), exact) == nil
}
