package gostruct

import (
	"encoding/json"
	"fmt"
	"reflect"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/host/number"
)

var (
	anyType    = reflect.TypeFor[any]()
	objectType = reflect.TypeFor[map[string]any]()
	numberType = reflect.TypeFor[json.Number]()
)

func isAny(t reflect.Type) bool { return t.Kind() == reflect.Interface && t.NumMethod() == 0 }

func isObject(t reflect.Type) bool {
	return t.Kind() == reflect.Map && t.Key().Kind() == reflect.String && isAny(t.Elem())
}

var plainTypes = map[arrow.Type]any{
	arrow.BOOL: false, arrow.FLOAT16: float32(0), arrow.FLOAT32: float32(0), arrow.FLOAT64: float64(0),
	arrow.INT8: int8(0), arrow.INT16: int16(0), arrow.INT32: int32(0), arrow.INT64: int64(0),
	arrow.UINT8: uint8(0), arrow.UINT16: uint16(0), arrow.UINT32: uint32(0), arrow.UINT64: uint64(0),
	arrow.STRING: "", arrow.LARGE_STRING: "", arrow.STRING_VIEW: "",
	arrow.DATE32: time.Time{}, arrow.DATE64: time.Time{}, arrow.TIMESTAMP: time.Time{}, arrow.DURATION: time.Duration(0),
	arrow.STRUCT: map[string]any(nil), arrow.MAP: map[string]any(nil),
}

// plainType returns the type of the values that a column gives to an any.
func plainType(at place, column arrow.DataType) reflect.Type {
	_, isList := column.(arrow.ListLikeType)
	switch zero := plainTypes[column.ID()]; {
	case schema.IsWideTimestamp(column):
		return timeType
	case zero != nil:
		return reflect.TypeOf(zero)
	case at.uuid:
		return reflect.TypeFor[string]()
	case isList:
		return reflect.TypeFor[[]any]()
	case arrow.IsDecimal(column.ID()):
		return numberType
	}
	return reflect.TypeFor[[]byte]()
}

// below returns a planner for what lies below a column that is needed whole.
func (p *planner) below(at place) *planner {
	if at.column == "" {
		p.columns = nil
	} else {
		p.need(at.column)
	}
	return &planner{whole: p.whole, chosen: true, quiet: true}
}

// anys fills values of type any.
func (p *planner) anys(at place, column arrow.DataType) (fill filler, err error) {
	p, at.tag = p.below(at), tag{}
	t := plainType(at, column)
	switch column := column.(type) {
	case *arrow.Time32Type:
		return eachValid(at, anyType, clockSetter[arrow.Time32](column.Unit)), nil
	case *arrow.Time64Type:
		return eachValid(at, anyType, clockSetter[arrow.Time64](column.Unit)), nil
	case *arrow.MapType:
		fill, err = p.keyedObjects(at, column)
	case *arrow.StructType:
		fill, err = p.objects(at, column)
	case arrow.ListLikeType:
		fill, err = p.lists(at, t, column)
	default:
		fill, err = p.filler(at, t, column)
	}
	return boxed(t, fill), err
}

func clockSetter[T arrow.Time32 | arrow.Time64](unit arrow.TimeUnit) func(unsafe.Pointer, arrow.Array, int) error {
	return func(to unsafe.Pointer, a arrow.Array, i int) error {
		*(*any)(to) = string(number.AppendClock(nil, int64(slotsOf[T](a, i, 1)[0]), unit.Multiplier()))
		return nil
	}
}

// boxed fills values of type any with those of another. Like pointers, neighbours share an allocation,
// where Go would make one for each.
func boxed(t reflect.Type, fill filler) filler {
	// An any is a type, and a pointer to its value. A map is that pointer itself.
	type box struct{ t, value unsafe.Pointer }
	zero, slice, most := reflect.Zero(t).Interface(), reflect.SliceOf(t), sharedSize/int(t.Size())
	own := (*box)(unsafe.Pointer(&zero)).t
	return inRuns(func(arrow.Array, int, int) int { return most }, func(to values, a arrow.Array, from int) error {
		_, targets := newValues(slice, to.count)
		err, valid := fill(targets, a, from), validityOf(a, from)
		for i := range to.count {
			if valid.has(i) && t == objectType {
				*(*any)(to.at(i)) = *(*map[string]any)(targets.at(i))
			} else if valid.has(i) {
				*(*box)(to.at(i)) = box{own, targets.at(i)}
			}
		}
		return err
	})
}

// objects fills maps with the fields of a struct, by name.
func (p *planner) objects(at place, column *arrow.StructType) (_ filler, err error) {
	names, fills := make([]string, column.NumFields()), make([]filler, column.NumFields())
	for i, f := range column.Fields() {
		own := place{field: at.field, column: join(at.column, f.Name)}
		if len(column.FieldIndices(f.Name)) > 1 {
			return nil, fmt.Errorf("several columns are called %q, so a map cannot hold them", own.column)
		}
		if fills[i], err = p.filler(own, anyType, f.Type); err != nil {
			return nil, err
		}
		names[i] = f.Name
	}
	var cells []any // row by row
	return unlessNull(func(to values, a arrow.Array, from int) error {
		if n := to.count * len(names); n > len(cells) {
			cells = make([]any, n)
		}
		defer clear(cells[:to.count*len(names)])
		for i, fill := range fills {
			if err := fill(values{unsafe.Pointer(&cells[i]), uintptr(len(names)) * anyType.Size(), to.count}, a.(*array.Struct).Field(i), from); err != nil {
				return err
			}
		}
		for row := range to.count {
			object := make(map[string]any, len(names))
			for i, cell := range cells[row*len(names):][:len(names)] {
				object[names[i]] = cell
			}
			*(*map[string]any)(to.at(row)) = object
		}
		return nil
	}), nil
}

// keyedObjects fills maps of strings from a map with keys of any type, which become their JSON without quotes.
func (p *planner) keyedObjects(at place, column *arrow.MapType) (filler, error) {
	if key := schema.Storage(column.KeyType()); arrow.IsBaseBinary(key.ID()) || schema.IsView(key) {
		return p.maps(at, objectType, column)
	}
	type entry struct{ Key, Value any }
	fill, err := p.lists(at, reflect.TypeFor[[]entry](), column)
	return func(to values, a arrow.Array, from int) error {
		lists := make([][]entry, to.count)
		err := fill(values{unsafe.Pointer(&lists[0]), unsafe.Sizeof(lists[0]), to.count}, a, from)
		for i, entries := range lists {
			object := make(map[string]any, len(entries))
			for _, e := range entries {
				object[keyText(e.Key)] = e.Value
			}
			*(*map[string]any)(to.at(i)) = object
		}
		return err
	}, err
}

func keyText(key any) (text string) {
	data, err := json.Marshal(key)
	if err != nil { // a NaN
		return fmt.Sprint(key)
	} else if json.Unmarshal(data, &text) != nil {
		return string(data)
	}
	return text
}
