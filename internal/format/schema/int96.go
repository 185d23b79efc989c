package schema

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// WideTimestamp is nanoseconds since 1970 in 128 bits. It holds every INT96, as none of Arrow's
// timestamps does, and is for reads that turn their records into Go values.
var WideTimestamp arrow.FixedWidthDataType = &wideTimestampType{arrow.Decimal128Type{Precision: 38}}

type wideTimestampType struct{ arrow.Decimal128Type }

func (*wideTimestampType) Name() string   { return "timestamp" }
func (*wideTimestampType) String() string { return "timestamp[ns]" }

// IsWideTimestamp reports whether a type is WideTimestamp.
func IsWideTimestamp(t arrow.DataType) bool { return t == WideTimestamp }

// int96Types holds the type of an INT96 column in each unit. Merge knows them from other timestamps
// without a zone by their addresses: INT96 does not say whether it has instants.
var int96Types = []arrow.DataType{
	arrow.Second:      &arrow.TimestampType{Unit: arrow.Second},
	arrow.Millisecond: &arrow.TimestampType{Unit: arrow.Millisecond},
	arrow.Microsecond: &arrow.TimestampType{Unit: arrow.Microsecond},
	arrow.Nanosecond:  &arrow.TimestampType{Unit: arrow.Nanosecond},
}

func isInt96(t arrow.DataType) bool { return slices.Contains(int96Types, t) }

func isZoned(t arrow.DataType) bool {
	stamp, ok := t.(*arrow.TimestampType)
	return ok && stamp.TimeZone != ""
}

// besideInt96 returns the type of a column that is INT96 in some files and instants in others. Spark
// writes both from microseconds, and nanoseconds would not hold its year 9999.
func besideInt96(int96, instants arrow.DataType) arrow.DataType {
	other := instants.(*arrow.TimestampType)
	return &arrow.TimestampType{Unit: max(min(int96.(*arrow.TimestampType).Unit, arrow.Microsecond), other.Unit), TimeZone: other.TimeZone}
}

// int96Type returns the type that a leaf has if it is INT96. Digits are dropped only where the
// options or a declared schema ask for a coarser unit, and never for the sake of other files.
func (b *builder) int96Type(f *field, leaf *Leaf) arrow.DataType {
	unit, own := b.options.Int96Units[leaf.Path]
	if !own {
		unit = b.options.Int96Unit
	}
	switch wanted, ok := f.wanted.(*arrow.TimestampType); {
	case ok:
		leaf.WholeUnits = wanted.Unit < unit && !b.options.declared()
		return wanted
	case IsWideTimestamp(f.wanted), b.options.WideInt96 && !own:
		return WideTimestamp
	}
	return int96Types[unit]
}
