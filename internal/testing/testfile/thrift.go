package testfile

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/format/thrift"
)

// Struct is a Thrift struct, by field id. A value is a bool, int8, int16, int or
// int32 (both I32), int64, float64, string, []byte, [16]byte (a UUID), Struct,
// List, Map or Raw.
type Struct map[int16]any

// List is a Thrift list of values of one type.
type List []any

// Map is a Thrift map, as pairs of key and value.
type Map [][2]any

// Raw is a value that is already encoded, rightly or wrongly.
type Raw struct {
	Type  thrift.Type
	Bytes []byte
}

// Struct returns the struct in a field.
func (s Struct) Struct(id int16) Struct { return s[id].(Struct) }

// Item returns the i-th struct of the list in a field.
func (s Struct) Item(id int16, i int) Struct { return s[id].(List)[i].(Struct) }

// Bytes returns the struct in the compact protocol.
func (s Struct) Bytes() []byte {
	var out []byte
	last := 0
	for _, id := range slices.Sorted(maps.Keys(s)) {
		typ, value := encode(s[id])
		if _, ok := s[id].(bool); ok {
			value = nil
		}
		if step := int(id) - last; step > 0 && step < 16 {
			out = append(out, byte(step<<4)|byte(typ))
		} else {
			out = binary.AppendVarint(append(out, byte(typ)), int64(id))
		}
		out, last = append(out, value...), int(id)
	}
	return append(out, byte(thrift.Stop))
}

// EveryType returns a struct with a field of each Thrift type, under ids that
// Parquet does not use. Copy it into a header or a footer with maps.Copy.
func EveryType() Struct {
	return Struct{
		100: true, 101: false, 102: int8(-1), 103: int16(-300), 104: 1 << 30, 105: int64(-1 << 62),
		106: 0.5, 107: "text", 108: [16]byte{}, 109: List{true, false, true}, 110: List{},
		111: Map{{false, List{"a"}}, {true, List{"b"}}}, 112: Map{},
		113: Raw{thrift.Set, []byte{0x10 | byte(thrift.Byte), 0}}, 200: Struct{1: false, 2: List{Struct{1: 1}}},
	}
}

func encode(value any) (thrift.Type, []byte) {
	switch v := value.(type) {
	case bool:
		if v {
			return thrift.True, []byte{byte(thrift.True)}
		}
		return thrift.False, []byte{byte(thrift.False)}
	case int8:
		return thrift.Byte, []byte{byte(v)}
	case int16:
		return thrift.I16, binary.AppendVarint(nil, int64(v))
	case int:
		return encode(int32(v))
	case int32:
		return thrift.I32, binary.AppendVarint(nil, int64(v))
	case int64:
		return thrift.I64, binary.AppendVarint(nil, v)
	case float64:
		return thrift.Double, le.AppendUint64(nil, math.Float64bits(v))
	case string:
		return encode([]byte(v))
	case []byte:
		return thrift.Binary, append(uvarint(len(v)), v...)
	case [16]byte:
		return thrift.UUID, v[:]
	case Struct:
		return thrift.Struct, v.Bytes()
	case List:
		return thrift.List, v.bytes()
	case Map:
		return thrift.Map, v.bytes()
	case Raw:
		return v.Type, v.Bytes
	}
	panic(fmt.Sprintf("testfile: %T has no Thrift type", value))
}

func (l List) bytes() []byte {
	typ := thrift.Struct
	var items []byte
	for _, item := range l {
		var value []byte
		typ, value = encode(item)
		items = append(items, value...)
	}
	if len(l) < 15 {
		return append([]byte{byte(len(l)<<4) | byte(typ)}, items...)
	}
	return slices.Concat([]byte{0xf0 | byte(typ)}, uvarint(len(l)), items)
}

func (m Map) bytes() []byte {
	out := uvarint(len(m))
	for i, pair := range m {
		keyType, key := encode(pair[0])
		valueType, value := encode(pair[1])
		if i == 0 {
			out = append(out, byte(keyType<<4|valueType))
		}
		out = append(append(out, key...), value...)
	}
	return out
}

func uvarint(n int) []byte { return binary.AppendUvarint(nil, uint64(n)) }
