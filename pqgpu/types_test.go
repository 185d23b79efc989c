package pqgpu_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

const (
	nanosPerDay = 86400e9
	julianEpoch = 2440588
)

func int96(daysSince1970, nanos int64) (value parquet.Int96) {
	binary.LittleEndian.PutUint64(value[:], uint64(nanos))
	binary.LittleEndian.PutUint32(value[8:], uint32(daysSince1970+julianEpoch))
	return value
}

func (t rig) timestamps(unit arrow.TimeUnit, values ...parquet.Int96) (got []arrow.Timestamp, err error) {
	f := open(t, testfile.Column(testfile.Required("t", types.Int96), testfile.PlainPage(values...)).Bytes())
	r := t.try(f, pqgpu.WithInt96Unit(unit))
	for _, record := range r.records {
		if stamps := record.Column(0).(*array.Timestamp); stamps.DataType().(*arrow.TimestampType).Unit == unit {
			got = append(got, stamps.TimestampValues()...)
		}
	}
	return got, r.err
}

func TestInt96InEachUnitRoundsDown(t *testing.T) {
	eachBackend(t, func(t rig) {
		for unit, want := range map[arrow.TimeUnit][]arrow.Timestamp{
			arrow.Second:      {0, 86401, -1},
			arrow.Millisecond: {0, 86401_999, -1},
			arrow.Microsecond: {0, 86401_999_888, -1},
			arrow.Nanosecond:  {0, 86401_999_888_777, -1},
		} {
			got, err := t.timestamps(unit, int96(0, 0), int96(1, 1_999_888_777), int96(-1, nanosPerDay-1))
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("in %v: got %v, %v, want %v", unit, got, err, want)
			}
		}
	})
}

func TestInt96OneNanosecondOutOfRangeNamesTheOption(t *testing.T) {
	const lastDay, lastNanos = math.MaxInt64 / int64(nanosPerDay), math.MaxInt64 % int64(nanosPerDay)
	eachBackend(t, func(t rig) {
		got, err := t.timestamps(arrow.Nanosecond, int96(lastDay, lastNanos), int96(-lastDay-1, nanosPerDay-lastNanos-1))
		if err != nil || !slices.Equal(got, all[arrow.Timestamp](math.MaxInt64, math.MinInt64)) {
			t.Errorf("the extremes give %v, %v", got, err)
		}
		for micros, value := range map[arrow.Timestamp]parquet.Int96{
			math.MaxInt64 / 1000:   int96(lastDay, lastNanos+1),
			math.MinInt64/1000 - 1: int96(-lastDay-1, nanosPerDay-lastNanos-2),
			253402214400e6:         int96(2932896, 0), // 9999-12-31
		} {
			_, err := t.timestamps(arrow.Nanosecond, value)
			mentions(t, as[*pqgpu.LimitError](t, err), "WithInt96Unit", `column "t"`)
			if got, err := t.timestamps(arrow.Microsecond, value); err != nil || got[0] != micros {
				t.Errorf("got %v, %v, want %d microseconds", got, err, micros)
			}
		}
	})
}

func TestAFilterBeyondAUnitsRangeDoesNotHideTheValuesThere(t *testing.T) {
	r, never := rig{T: t, backend: pqgpu.CPU}, where("t > '9000-01-01'")
	f := open(t, testfile.Column(testfile.Required("t", types.Int96), testfile.PlainPage(int96(2932896, 0))).Bytes())
	mentions(t, r.try(f, never).err, "WithInt96Unit")
	f = open(t, fromJSON(`[{"t":"9999-12-31"}]`, nullable("t", timestampIn(arrow.Millisecond))))
	overflow := r.try(f, never, schemaOf(nullable("t", timestampIn(arrow.Nanosecond)))).err
	if code := as[*pqgpu.CorruptError](t, overflow).Code; code != pages.ValueOutOfRange {
		t.Errorf("got the code %v, want %v", code, pages.ValueOutOfRange)
	}
}

func decimalNode(node testfile.Node, precision int) testfile.Node {
	return node.Logical(5, testfile.Struct{1: 0, 2: precision})
}

// twosComplement returns n in size big-endian bytes.
func twosComplement(n *big.Int, size int) []byte {
	return new(big.Int).Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size))).FillBytes(make([]byte, size))
}

func reversed(data []byte) []byte {
	slices.Reverse(data)
	return data
}

// decimalColumn returns a file of the extremes of a precision and some small values,
// each stored in size bytes, and the rows that it has as a type.
func decimalColumn(physical parquet.Type, size int, t arrow.DecimalType) (testfile.File, []any) {
	most := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.GetPrecision())), nil)
	most.Sub(most, big.NewInt(1))
	var plain []byte
	rows := []any{[]any{nil}}
	for _, n := range all(most, new(big.Int).Neg(most), big.NewInt(0), big.NewInt(-1), big.NewInt(1)) {
		switch physical {
		case types.ByteArray:
			plain = append(plain, testfile.Prefixed(twosComplement(n, min(size, n.BitLen()/8+1)))...)
		case types.FixedLenByteArray:
			plain = append(plain, twosComplement(n, size)...)
		default:
			plain = append(plain, reversed(twosComplement(n, size))...)
		}
		rows = append(rows, []any{string(reversed(twosComplement(n, t.BitWidth()/8)))})
	}
	node := decimalNode(testfile.Optional("d", physical), int(t.GetPrecision()))
	if physical == types.FixedLenByteArray {
		node = node.With(testfile.NodeLength, size)
	}
	return storing(t, testfile.Column(node, testfile.DataPage(encodings.Plain, 0, plain).WithDef(1, 0, 1, 1, 1, 1, 1))), rows
}

func TestDecimalsOfEveryWidthAndPhysicalType(t *testing.T) {
	sizes := map[parquet.Type][]int{types.Int32: {4}, types.Int64: {8}, types.ByteArray: {1, 4, 8, 9, 16, 17, 32}}
	for size := 1; size <= 34; size++ {
		sizes[types.FixedLenByteArray] = append(sizes[types.FixedLenByteArray], size)
	}
	eachBackend(t, func(t rig) {
		for physical, sizes := range sizes {
			for _, size := range sizes {
				for id, most := range map[arrow.Type]int32{arrow.DECIMAL32: 9, arrow.DECIMAL64: 18, arrow.DECIMAL128: 38, arrow.DECIMAL256: 76} {
					decimal := columntest.Must(arrow.NewDecimalType(id, min(most, int32(float64(8*size-1)*math.Log10(2))), 0))
					file, rows := decimalColumn(physical, size, decimal)
					r, name := t.read(open(t, file.Bytes())), fmt.Sprint(decimal, " in ", size, " bytes of ", physical)
					if err := randomfile.Compare(r.rows(), rows); err != nil || !arrow.TypeEqual(r.schema.Field(0).Type, decimal) {
						t.Errorf("%s reads as %v: %v", name, r.schema.Field(0).Type, err)
					}
				}
			}
		}
	})
}

func TestDecimalsInDeltaByteArray(t *testing.T) {
	page := testfile.DataPage(encodings.DeltaByteArray, 0, testfile.DeltaByteArray(testfile.Blocks{}, "\x01", "\x01\x00", "\x01\x00\x02", "\xff"))
	file := testfile.Column(decimalNode(testfile.Optional("d", types.ByteArray), 9), page.WithDef(1, 1, 1, 0, 1, 1))
	reads(t, file, `["1","256",null,"65538","-1"]`)
}

func TestUnknownLogicalTypeReadsAsItsPhysicalType(t *testing.T) {
	reads(t, testfile.Column(number.Logical(2555, nil), ints(7)), "[7]")
}
