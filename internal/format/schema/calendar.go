package schema

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
)

// Calendar is how a column counts the days long ago. Spark before version 3, and later ones
// if asked, use Java's hybrid calendar, which is Julian before 15 October 1582.
type Calendar uint8

// The calendars.
const (
	Gregorian Calendar = iota // for all time, as in Arrow
	Hybrid
	// HybridLocal is Hybrid in a time zone that is unknown or not UTC. Java's old and new
	// classes disagree on the offsets of zones before 1900, so such timestamps are refused.
	HybridLocal
)

// FirstSureDay returns the day since 1970 from which values mean what they do in Arrow.
func (c Calendar) FirstSureDay() int64 {
	return [...]int64{Gregorian: math.MinInt64, Hybrid: -141_427, HybridLocal: -25_567}[c]
}

// calendars is what a footer says of its columns' calendars.
type calendars struct{ dates, timestamps, int96 Calendar }

// calendarsOf reads the keys that Spark writes. It marks its INT96 only since 3.1, and gives
// its version only since 2.4.6.
func calendarsOf(meta *metadata.FileMetaData) (c calendars) {
	pairs := meta.KeyValueMetadata()
	value := func(key string) *string { return pairs.FindValue("org.apache.spark." + key) }
	spark := metadata.NewAppVersionExplicit("spark", 2, 0, 0)
	switch version := value("version"); {
	case version != nil:
		if spark = metadata.NewAppVersion("spark version " + *version); spark.Version.Major == 0 {
			return c
		}
	case value("sql.parquet.row.metadata") == nil || !meta.WriterVersion().LessThan(metadata.NewAppVersionExplicit("parquet-mr", 1, 11, 0)):
		return c
	}
	instants := HybridLocal
	if zone := value("timeZone"); zone != nil && (IsUTC(*zone) || *zone == "GMT" || *zone == "Z") {
		instants = Hybrid
	}
	if spark.Version.Major < 3 || value("legacyDateTime") != nil {
		c.dates, c.timestamps = Hybrid, instants
	}
	if spark.LessThan(metadata.NewAppVersionExplicit("spark", 3, 1, 0)) || value("legacyINT96") != nil {
		c.int96 = instants
	}
	return c
}

// of returns the calendar of a column. Spark never rebases a timestamp that has no zone.
func (c calendars) of(physical parquet.Type, t arrow.DataType) Calendar {
	switch stamp, _ := t.(*arrow.TimestampType); {
	case t.ID() == arrow.DATE32:
		return c.dates
	case physical == parquet.Types.Int96 && Tick(t) != 0:
		return c.int96
	case stamp == nil:
	case stamp.TimeZone != "":
		return c.timestamps
	}
	return Gregorian
}
