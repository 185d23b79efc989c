package randomfile

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

var (
	le    = binary.LittleEndian
	types = parquet.Types
)

// leafType is a column's type in Arrow and in Parquet.
type leafType struct {
	arrow    arrow.DataType
	physical parquet.Type
	length   int // of a FIXED_LEN_BYTE_ARRAY
	logical  schema.LogicalType
	random   func(*rand.Rand) string // returns a value's bytes in Arrow
	plain    func(string) []byte     // turns them into those in Parquet; nil if they are the same
}

func (t leafType) isNull() bool { return t.arrow != nil && t.arrow.ID() == arrow.NULL }

func (g *generator) leafType() leafType {
	switch g.IntN(8) {
	case 0:
		return g.decimalType()
	case 1, 2:
		return g.stringType()
	case 3:
		return g.timeType()
	case 4:
		width, signed := pick(g.Rand, 1, 2, 4, 8), g.IntN(2) == 0
		return g.integerType(width, signed)
	}
	number, length := arrow.PrimitiveTypes, pick(g.Rand, 1, 3, 4, 8, 12, 16, 33)
	boolean := leafType{arrow: arrow.FixedWidthTypes.Boolean, physical: types.Boolean, random: func(r *rand.Rand) string {
		return string([]byte{byte(r.IntN(2))})
	}}
	return pick(g.Rand, boolean, boolean,
		g.number(number.Int32, types.Int32, nil),
		g.number(number.Int64, types.Int64, nil),
		g.float(number.Float32, types.Float),
		g.float(number.Float64, types.Double),
		g.number(arrow.FixedWidthTypes.Float16, types.FixedLenByteArray, schema.Float16LogicalType{}),
		g.number(extensions.NewUUIDType(), types.FixedLenByteArray, schema.UUIDLogicalType{}),
		g.number(&arrow.FixedSizeBinaryType{ByteWidth: length}, types.FixedLenByteArray, nil),
		leafType{arrow: &arrow.TimestampType{Unit: arrow.Nanosecond}, physical: types.Int96, random: g.bits(8), plain: int96},
		leafType{arrow: arrow.Null, physical: types.Int32, logical: schema.NullLogicalType{}, random: g.bits(4)},
	)
}

// number returns a type of which all bit patterns are values.
func (g *generator) number(t arrow.DataType, physical parquet.Type, logical schema.LogicalType) leafType {
	width := t.(arrow.FixedWidthDataType).Bytes()
	return leafType{arrow: t, physical: physical, length: width, logical: logical, random: g.bits(width)}
}

// float returns a type with only one NaN, since arrow-go's dictionaries merge them.
func (g *generator) float(arrowType arrow.DataType, physical parquet.Type) leafType {
	t := g.number(arrowType, physical, nil)
	bits := t.random
	t.random = func(r *rand.Rand) string {
		value := bits(r)
		if top := value[t.length-1]; top&0x7f == 0x7f {
			return strings.Repeat("\xff", t.length)
		}
		return value
	}
	return t
}

// bits returns a maker of values that have only some low bits, or all.
func (g *generator) bits(width int) func(*rand.Rand) string {
	used := pick(g.Rand, 8*width, 8*width, 1+g.IntN(8*width))
	return func(r *rand.Rand) string {
		value := make([]byte, width)
		for i := range (used + 7) / 8 {
			value[i] = byte(r.Uint32()) >> max(8*i+8-used, 0)
		}
		return string(value)
	}
}

func (g *generator) integerType(width int, signed bool) leafType {
	number := arrow.PrimitiveTypes
	arrowTypes := map[int]arrow.DataType{1: number.Uint8, 2: number.Uint16, 4: number.Uint32, 8: number.Uint64}
	if signed {
		arrowTypes = map[int]arrow.DataType{1: number.Int8, 2: number.Int16, 4: number.Int32, 8: number.Int64}
	}
	t := g.number(arrowTypes[width], types.Int32, schema.NewIntLogicalType(int8(8*width), signed))
	if width == 8 {
		t.physical = types.Int64
	}
	t.plain = func(value string) []byte { return resize(value, max(width, 4), signed) }
	return t
}

// resize extends or cuts a little-endian integer.
func resize(value string, width int, signed bool) []byte {
	fill := "\x00"
	if signed && value[len(value)-1] >= 0x80 {
		fill = "\xff"
	}
	return []byte(value + strings.Repeat(fill, width))[:width]
}

func (g *generator) timeType() leafType {
	unit := pick(g.Rand, arrow.Millisecond, arrow.Microsecond, arrow.Nanosecond)
	stored := map[arrow.TimeUnit]schema.TimeUnitType{
		arrow.Millisecond: schema.TimeUnitMillis, arrow.Microsecond: schema.TimeUnitMicros, arrow.Nanosecond: schema.TimeUnitNanos,
	}[unit]
	timestamp := func(zone string) leafType {
		return g.number(&arrow.TimestampType{Unit: unit, TimeZone: zone}, types.Int64, schema.NewTimestampLogicalType(zone != "", stored))
	}
	clock := g.number(&arrow.Time64Type{Unit: unit}, types.Int64, schema.NewTimeLogicalType(true, stored))
	if unit == arrow.Millisecond {
		clock.arrow, clock.physical = arrow.FixedWidthTypes.Time32ms, types.Int32
	}
	clock.random = func(r *rand.Rand) string {
		day := 86400e9 / int64(unit.Multiplier())
		return string(le.AppendUint64(nil, uint64(r.Int64N(day)))[:clock.physical.ByteSize()])
	}
	choices := []leafType{
		timestamp(""), timestamp("UTC"), clock, g.number(arrow.FixedWidthTypes.Date32, types.Int32, schema.DateLogicalType{}),
	}
	if g.storesSchema {
		choices = append(choices, timestamp("Asia/Tokyo"), g.number(&arrow.DurationType{Unit: unit}, types.Int64, nil))
	}
	return pick(g.Rand, choices...)
}

// int96 turns nanoseconds since 1970 into those of a day and its Julian number.
func int96(value string) []byte {
	const day, epoch = 86400e9, 2440588
	t := int64(le.Uint64([]byte(value)))
	days, rest := t/day, t%day
	if rest < 0 {
		days, rest = days-1, rest+day
	}
	return le.AppendUint32(le.AppendUint64(nil, uint64(rest)), uint32(days+epoch))
}

func (g *generator) decimalType() leafType {
	physical := pick(g.Rand, types.Int32, types.Int64, types.FixedLenByteArray, types.ByteArray)
	most := map[parquet.Type]int{types.Int32: 9, types.Int64: 18}[physical]
	if most == 0 {
		most = pick(g.Rand, 9, 18, 38, 76)
	}
	precision := int32(pick(g.Rand, most, 1+g.IntN(most)))
	scale := g.Int32N(precision + 1)
	widths := []arrow.DataType{&arrow.Decimal256Type{Precision: precision, Scale: scale}}
	if precision <= 38 {
		widths = slices.Insert(widths, 0, arrow.DataType(&arrow.Decimal128Type{Precision: precision, Scale: scale}))
	}
	if precision <= 18 {
		widths = append(widths, &arrow.Decimal64Type{Precision: precision, Scale: scale})
	}
	if precision <= 9 {
		widths = append(widths, &arrow.Decimal32Type{Precision: precision, Scale: scale})
	}
	t := leafType{arrow: widths[0], physical: physical, logical: schema.NewDecimalLogicalType(precision, scale)}
	if g.storesSchema {
		t.arrow = pick(g.Rand, widths...)
	}
	t.length = int(math.Ceil((float64(precision)*math.Log2(10)+1)/8)) + pick(g.Rand, 0, 0, 1, 20)
	t.random = func(r *rand.Rand) string {
		return randomDecimal(r, precision, t.arrow.(arrow.FixedWidthDataType).Bytes())
	}
	t.plain = func(value string) []byte { return storeDecimal(value, physical, t.length) }
	return t
}

func randomDecimal(r *rand.Rand, precision int32, width int) string {
	n := new(big.Int)
	for range 1 + r.Int32N(precision) {
		n.Add(n.Mul(n, big.NewInt(10)), big.NewInt(r.Int64N(10)))
	}
	if n.Sign() > 0 && r.IntN(2) == 0 {
		n.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*width)), n)
	}
	value := n.FillBytes(make([]byte, width))
	slices.Reverse(value)
	return string(value)
}

func storeDecimal(value string, physical parquet.Type, length int) []byte {
	if physical == types.Int32 || physical == types.Int64 {
		return resize(value, physical.ByteSize(), true)
	}
	stored := resize(value, length, true)
	slices.Reverse(stored)
	for physical == types.ByteArray && len(stored) > 1 && int8(stored[0]) == int8(stored[1])>>7 {
		stored = stored[1:]
	}
	return stored
}

func (g *generator) stringType() leafType {
	text := arrow.BinaryTypes
	choices := []leafType{
		{arrow: text.String, logical: schema.StringLogicalType{}},
		{arrow: text.String, logical: schema.JSONLogicalType{}},
		{arrow: text.Binary},
	}
	if g.storesSchema {
		choices = append(choices, leafType{arrow: text.LargeString, logical: schema.StringLogicalType{}}, leafType{arrow: text.LargeBinary})
	}
	t, longest := pick(g.Rand, choices...), pick(g.Rand, 0, 2, 12, 12, 80)
	letters := []string{"a", "b", "\x00", "é", "€", "😀"}
	if t.logical == nil {
		letters = []string{"a", "\x00", "\x00\x00\x00", "\x01", "\xff", "\x80"}
	}
	t.physical = types.ByteArray
	t.random = func(r *rand.Rand) string {
		length := r.IntN(longest + 1)
		if r.IntN(300) == 0 {
			length = r.IntN(4000)
		}
		var value strings.Builder
		value.WriteString("a shared prefix"[:pick(r, 0, min(length, 15))])
		for value.Len() < length {
			value.WriteString(pick(r, letters...))
		}
		return value.String()
	}
	return t
}
