package schema

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"
)

var timeUnits = map[pqschema.TimeUnitType]arrow.TimeUnit{
	pqschema.TimeUnitMillis: arrow.Millisecond,
	pqschema.TimeUnitMicros: arrow.Microsecond,
	pqschema.TimeUnitNanos:  arrow.Nanosecond,
}

// integers holds the unsigned and the signed type of each width.
var integers = map[int8][2]arrow.DataType{
	8:  {arrow.PrimitiveTypes.Uint8, arrow.PrimitiveTypes.Int8},
	16: {arrow.PrimitiveTypes.Uint16, arrow.PrimitiveTypes.Int16},
	32: {arrow.PrimitiveTypes.Uint32, arrow.PrimitiveTypes.Int32},
	64: {arrow.PrimitiveTypes.Uint64, arrow.PrimitiveTypes.Int64},
}

// leafType returns the Arrow storage type of a column's logical type, which is
// known to apply to its physical type. BSON, UUID, INTERVAL, GEOMETRY and
// GEOGRAPHY are stored as their bytes, as in pyarrow. An INT96 gets the type given.
func leafType(node *pqschema.PrimitiveNode, int96 arrow.DataType) (arrow.DataType, error) {
	switch logical := node.LogicalType().(type) {
	case pqschema.NullLogicalType:
		return arrow.Null, nil
	case pqschema.StringLogicalType, pqschema.JSONLogicalType, pqschema.EnumLogicalType:
		return arrow.BinaryTypes.String, nil
	case pqschema.Float16LogicalType:
		return arrow.FixedWidthTypes.Float16, nil
	case pqschema.DateLogicalType:
		return arrow.FixedWidthTypes.Date32, nil
	case pqschema.TimeLogicalType:
		if node.PhysicalType() == parquet.Types.Int32 {
			return arrow.FixedWidthTypes.Time32ms, nil
		}
		return &arrow.Time64Type{Unit: timeUnits[logical.TimeUnit()]}, nil
	case pqschema.TimestampLogicalType:
		t := &arrow.TimestampType{Unit: timeUnits[logical.TimeUnit()]}
		if logical.IsAdjustedToUTC() {
			t.TimeZone = "UTC"
		}
		return t, nil
	case pqschema.IntLogicalType:
		if types, ok := integers[logical.BitWidth()]; ok {
			if logical.IsSigned() {
				return types[1], nil
			}
			return types[0], nil
		}
	case pqschema.DecimalLogicalType:
		if precision, scale := logical.Precision(), logical.Scale(); precision > 0 && scale >= 0 && scale <= precision {
			return decimalType(node.Path(), precision, scale)
		}
	}
	return physicalType(node, int96), nil
}

// logicalTypeKey is in the metadata of a field whose Arrow type does not show that it is an INTERVAL.
const logicalTypeKey, intervalName = "PARQUET:logical_type", "INTERVAL"

// IsInterval reports whether a field's values are months, days and milliseconds, each an unsigned
// little-endian integer of four bytes.
func IsInterval(f arrow.Field) bool {
	name, _ := f.Metadata.GetValue(logicalTypeKey)
	return name == intervalName
}

// maxPrecision holds how many digits each of Arrow's decimal types can store.
var maxPrecision = map[arrow.Type]int32{
	arrow.DECIMAL32:  9,
	arrow.DECIMAL64:  18,
	arrow.DECIMAL128: 38,
	arrow.DECIMAL256: 76,
}

func decimalType(column string, precision, scale int32) (arrow.DataType, error) {
	switch {
	case precision <= maxPrecision[arrow.DECIMAL128]:
		return &arrow.Decimal128Type{Precision: precision, Scale: scale}, nil
	case precision <= maxPrecision[arrow.DECIMAL256]:
		return &arrow.Decimal256Type{Precision: precision, Scale: scale}, nil
	}
	return nil, unsupported(column, fmt.Sprintf("a decimal of %d digits", precision))
}

func physicalType(node *pqschema.PrimitiveNode, int96 arrow.DataType) arrow.DataType {
	switch node.PhysicalType() {
	case parquet.Types.Boolean:
		return arrow.FixedWidthTypes.Boolean
	case parquet.Types.Int32:
		return arrow.PrimitiveTypes.Int32
	case parquet.Types.Int64:
		return arrow.PrimitiveTypes.Int64
	case parquet.Types.Int96:
		return int96
	case parquet.Types.Float:
		return arrow.PrimitiveTypes.Float32
	case parquet.Types.Double:
		return arrow.PrimitiveTypes.Float64
	case parquet.Types.FixedLenByteArray:
		return &arrow.FixedSizeBinaryType{ByteWidth: node.TypeLength()}
	}
	return arrow.BinaryTypes.Binary
}

func plainWidth(node *pqschema.PrimitiveNode) int {
	switch physical := node.PhysicalType(); physical {
	case parquet.Types.Boolean, parquet.Types.ByteArray:
		return 0
	case parquet.Types.FixedLenByteArray:
		return node.TypeLength()
	default:
		return physical.ByteSize()
	}
}

func withLargeOffsets(t arrow.DataType) arrow.DataType {
	switch t.ID() {
	case arrow.STRING:
		return arrow.BinaryTypes.LargeString
	case arrow.BINARY:
		return arrow.BinaryTypes.LargeBinary
	}
	return t
}
