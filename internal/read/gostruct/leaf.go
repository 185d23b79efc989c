package gostruct

import (
	"encoding"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/host/number"
)

var (
	timeType        = reflect.TypeFor[time.Time]()
	durationType    = reflect.TypeFor[time.Duration]()
	unmarshalerType = reflect.TypeFor[encoding.TextUnmarshaler]()
)

// leaf returns the filler of a column that is not nested, or nil if the type cannot take it.
func leaf(at place, t reflect.Type, column arrow.DataType) filler {
	switch id := column.ID(); {
	case id == arrow.BOOL && t.Kind() == reflect.Bool:
		return eachValid(at, t, func(to unsafe.Pointer, a arrow.Array, i int) error {
			*(*bool)(to) = a.(*array.Boolean).Value(i)
			return nil
		})
	case arrow.IsBaseBinary(id) || schema.IsView(column) || id == arrow.FIXED_SIZE_BINARY:
		return binaries(at, t, column)
	case schema.IsWideTimestamp(column), column.ID() == arrow.TIMESTAMP && isInt96(at, t):
		return wideInstants(at, t, column)
	case arrow.IsDecimal(id):
		return decimals(at, t, column.(arrow.DecimalType))
	case schema.Tick(column) != 0:
		return temporals(at, t, column)
	}
	return numbers(at, t, column)
}

func isBytes(t reflect.Type, kind reflect.Kind) bool {
	return t.Kind() == kind && t.Elem().Kind() == reflect.Uint8
}

// bytesAt returns an array's own memory.
func bytesAt(a arrow.Array, i int) []byte {
	if texts, ok := a.(array.StringLike); ok {
		text := texts.Value(i)
		return unsafe.Slice(unsafe.StringData(text), len(text))
	}
	return a.(interface{ Value(int) []byte }).Value(i)
}

func binaries(at place, t reflect.Type, column arrow.DataType) filler {
	fixed, _ := column.(*arrow.FixedSizeBinaryType)
	text := func(a arrow.Array, i int) []byte { return append([]byte{}, bytesAt(a, i)...) }
	if at.uuid = at.uuid && !at.tag.raw; at.uuid {
		text = func(a arrow.Array, i int) []byte { return number.AppendUUID(nil, bytesAt(a, i)) }
	}
	switch {
	case isBytes(t, reflect.Slice), t.Kind() == reflect.String && !at.uuid:
		return copies(t.Kind() == reflect.String, column)
	case isBytes(t, reflect.Array) && (fixed == nil || fixed.ByteWidth == t.Len()) && (fixed != nil || !reflect.PointerTo(t).Implements(unmarshalerType)):
		return eachValid(at, t, func(to unsafe.Pointer, a arrow.Array, i int) error {
			value := bytesAt(a, i)
			if len(value) != t.Len() {
				return fmt.Errorf("it has %d bytes", len(value))
			}
			copy(unsafe.Slice((*byte)(to), len(value)), value)
			return nil
		})
	case fixed != nil && fixed.ByteWidth == int96Size && isInterval(t):
		return eachValid(at, t, func(to unsafe.Pointer, a arrow.Array, i int) error {
			_, err := binary.Decode(bytesAt(a, i), binary.LittleEndian, (*[3]uint32)(to))
			return err
		})
	case at.tag.json && t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.String:
		// parquet-go stores such a field as a JSON string. Any other document stays its own text.
		return eachValid(at, t, func(to unsafe.Pointer, a arrow.Array, i int) error {
			if json.Unmarshal(text(a, i), (**string)(to)) != nil {
				*(**string)(to) = new(string(text(a, i)))
			}
			return nil
		})
	case at.tag.json:
		return eachValid(at, t, func(to unsafe.Pointer, a arrow.Array, i int) error {
			return json.Unmarshal(text(a, i), reflect.NewAt(t, to).Interface())
		})
	case fixed == nil || at.uuid:
		return fromText(at, t, text)
	}
	return nil
}

// isInterval reports whether a type is like parquet-go's Interval: months, days and milliseconds.
func isInterval(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() == 3 &&
		!slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return f.Type.Kind() != reflect.Uint32 })
}

// fromText returns nil unless a type is a string, or can parse one.
func fromText(at place, t reflect.Type, text func(a arrow.Array, i int) []byte) filler {
	switch {
	case t.Kind() == reflect.String:
		return eachValid(at, t, func(to unsafe.Pointer, a arrow.Array, i int) error {
			*(*string)(to) = string(text(a, i))
			return nil
		})
	case t == timeType:
		return eachValid(at, t, func(to unsafe.Pointer, a arrow.Array, i int) (err error) {
			*(*time.Time)(to), err = parseTime(string(text(a, i)))
			return err
		})
	case reflect.PointerTo(t).Implements(unmarshalerType):
		return eachValid(at, t, func(to unsafe.Pointer, a arrow.Array, i int) error {
			return reflect.NewAt(t, to).Interface().(encoding.TextUnmarshaler).UnmarshalText(text(a, i))
		})
	}
	return nil
}

// sharedSize bounds the bytes that neighbouring values share, and so what one that is kept holds on to.
const sharedSize = 4 << 10

// copies fills strings or slices of bytes.
func copies(strings bool, column arrow.DataType) filler {
	set := func(to unsafe.Pointer, value []byte) {
		if strings {
			*(*string)(to) = unsafe.String(unsafe.SliceData(value), len(value))
		} else {
			*(*[]byte)(to) = value
		}
	}
	if id := column.ID(); id == arrow.STRING || id == arrow.BINARY {
		return copyRuns[int32](set)
	} else if arrow.IsLargeBinaryLike(id) {
		return copyRuns[int64](set)
	}
	return eachValid(place{}, nil, func(to unsafe.Pointer, a arrow.Array, i int) error {
		set(to, append([]byte{}, bytesAt(a, i)...))
		return nil
	})
}

// copyRuns makes one allocation of as many values as fit in sharedSize.
func copyRuns[Offset int32 | int64](set func(unsafe.Pointer, []byte)) filler {
	return func(to values, a arrow.Array, from int) error {
		buffers, valid := a.Data().Buffers(), validityOf(a, from)
		offsets := arrow.GetData[Offset](buffers[1].Bytes())[a.Data().Offset()+from:][:to.count+1]
		for i := 0; i < to.count; {
			start, end := offsets[i], i+1
			for end < to.count && offsets[end+1]-start <= sharedSize {
				end++
			}
			run := []byte{}
			if offsets[end] > start {
				run = append(run, buffers[2].Bytes()[start:offsets[end]]...)
			}
			for ; i < end; i++ {
				if valid.has(i) {
					set(to.at(i), run[offsets[i]-start:offsets[i+1]-start:offsets[i+1]-start])
				}
			}
		}
		return nil
	}
}
