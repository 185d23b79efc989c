package schema

import (
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pqgpu/parquet-gpu/pages"
)

func TestLogicalTypes(t *testing.T) {
	p := parquet.Types
	for _, c := range []struct {
		physical parquet.Type
		width    int
		logical  pqschema.LogicalType
		want     string
	}{
		{p.Boolean, 0, nil, "bool"},
		{p.Float, 4, nil, "float32"},
		{p.Double, 8, nil, "float64"},
		{p.Int96, 12, nil, "timestamp[us]"},
		{p.Int32, 4, pqschema.NullLogicalType{}, "null"},
		{p.Int32, 4, pqschema.NewIntLogicalType(8, true), "int8"},
		{p.Int32, 4, pqschema.NewIntLogicalType(16, false), "uint16"},
		{p.Int64, 8, pqschema.NewIntLogicalType(64, false), "uint64"},
		{p.Int32, 4, pqschema.DateLogicalType{}, "date32"},
		{p.Int32, 4, pqschema.NewTimeLogicalType(true, pqschema.TimeUnitMillis), "time32[ms]"},
		{p.Int64, 8, pqschema.NewTimeLogicalType(false, pqschema.TimeUnitNanos), "time64[ns]"},
		{p.Int64, 8, pqschema.NewTimestampLogicalType(false, pqschema.TimeUnitNanos), "timestamp[ns]"},
		{p.Int64, 8, pqschema.NewTimestampLogicalType(true, pqschema.TimeUnitMillis), "timestamp[ms, tz=UTC]"},
		{p.Int32, 4, pqschema.NewDecimalLogicalType(9, 2), "decimal(9, 2)"},
		{p.Int64, 8, pqschema.NewDecimalLogicalType(18, 18), "decimal(18, 18)"},
		{p.FixedLenByteArray, 16, pqschema.NewDecimalLogicalType(38, 0), "decimal(38, 0)"},
		{p.ByteArray, 0, pqschema.NewDecimalLogicalType(39, 1), "decimal256(39, 1)"},
		{p.ByteArray, 0, pqschema.JSONLogicalType{}, "utf8"},
		{p.ByteArray, 0, pqschema.EnumLogicalType{}, "utf8"},
		{p.ByteArray, 0, pqschema.BSONLogicalType{}, "binary"},
		{p.ByteArray, 0, pqschema.GeometryLogicalType{}, "binary"},
		{p.FixedLenByteArray, 16, pqschema.UUIDLogicalType{}, "extension<arrow.uuid>"},
		{p.FixedLenByteArray, 2, pqschema.Float16LogicalType{}, "float16"},
		{p.FixedLenByteArray, 12, pqschema.IntervalLogicalType{}, "fixed_size_binary[12]"},
	} {
		meta := footerOf(t, nil, typed("a", c.physical, c.width, c.logical))
		n := mustBuild(t, meta, Options{Int96Unit: arrow.Microsecond}).Fields[0]
		if got := n.Field.Type.String(); got != c.want || n.Leaf.Width != c.width || n.Leaf.Physical != c.physical {
			t.Errorf("%v %v is %s of width %d, want %s", c.physical, c.logical, got, n.Leaf.Width, c.want)
		}
	}
}

func TestDecimalTooWideForArrow(t *testing.T) {
	meta := footerOf(t, nil, typed("a", parquet.Types.ByteArray, 0, pqschema.NewDecimalLogicalType(77, 0)))
	var unsupported *pages.UnsupportedError
	if _, err := Build(meta, Options{}); !errors.As(err, &unsupported) || unsupported.Column != "a" {
		t.Errorf("got %v", err)
	}
}
