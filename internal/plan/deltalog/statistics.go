package deltalog

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/valyala/fastjson"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

// statistics is what a log says of a file's values. See "Per-file Statistics".
type statistics interface {
	// open lends a function that returns the text of a statistic, or "" if it is not known.
	open(use func(find func(kind string, path []string) string))
}

type jsonStatistics string

var parsers fastjson.ParserPool

func (s jsonStatistics) open(use func(func(string, []string) string)) {
	parser := parsers.Get()
	defer parsers.Put(parser)
	all, _ := parser.Parse(string(s)) // What is malformed rules nothing out.
	use(func(kind string, path []string) string { return textOf(all.Get(kind).Get(path...)) })
}

// parsedStatistics is a row of a checkpoint's stats_parsed.
type parsedStatistics struct {
	all values
	row int
}

func (s *parsedStatistics) open(use func(func(string, []string) string)) {
	use(func(kind string, path []string) string {
		v := s.all.field(kind)
		for _, name := range path {
			v = v.field(name)
		}
		return v.text(s.row)
	})
}

// column is one that statistics may describe.
type column struct {
	stored []string
	t      arrow.DataType
	// wasFloat says that some files have it as float32, whose bounds are printed in too few digits for a float64.
	wasFloat bool
}

func pathKey(path []string) string { return strings.Join(path, "\x00") }

// Skipper rules out the files of one table by their statistics.
type Skipper struct{ columns map[*predicate.Test]column }

// NewSkipper returns that of a filter, which is bound to some fields. Those have the table's names.
func (t *Table) NewSkipper(filter *predicate.Bound, fields []arrow.Field) *Skipper {
	s := &Skipper{map[*predicate.Test]column{}}
	for _, test := range filter.Tests() {
		c, ok := t.columns[pathKey(test.Path)]
		// Beside other tables a column may be read as a wider type, whose keys are not those of its bounds.
		if read := typeAt(fields, test.Path); ok && !test.Length && test.Elements == nil && (arrow.TypeEqual(read, c.t) || c.t.ID() == arrow.STRING) {
			s.columns[test] = c
		}
	}
	return s
}

func typeAt(fields []arrow.Field, path []string) (t arrow.DataType) {
	for _, name := range path {
		for _, f := range fields {
			if f.Name == name {
				t = predicate.ValueType(f.Type)
			}
		}
		fields = schema.Children(t)
	}
	return t
}

// MayMatch reports whether any of a file's rows may pass what its partition has left of the filter.
func (s *Skipper) MayMatch(f *File, rest *predicate.Bound) (may bool) {
	if f.statistics == nil || len(s.columns) == 0 {
		return true
	}
	f.statistics.open(func(find func(string, []string) string) {
		may = rest.Holds(func(test *predicate.Test) bool {
			c, ok := s.columns[test]
			return !ok || c.mayPass(test, find)
		})
	})
	return may
}

// mayPass believes a count of nulls only if it is none or all of the rows, since a deletion vector
// may have removed any of them.
func (c column) mayPass(test *predicate.Test, find func(string, []string) string) bool {
	nulls, rows := find("nullCount", c.stored), find("numRecords", nil)
	switch {
	case test.Null && nulls != "0":
		return true
	case test.Values.Empty(), nulls == rows && rows != "":
		return false
	case !test.Compares() || c.wasFloat:
		return true
	}
	low, hasLow := c.bound(find("minValues", c.stored), test.Domain, false)
	high, hasHigh := c.bound(find("maxValues", c.stored), test.Domain, true)
	mayBeNaN := test.Domain.Order == predicate.Float && test.Values.Has(test.Domain.NaN()) // delta-rs leaves those out of its bounds.
	return !hasLow || !hasHigh || low > high || mayBeNaN || test.Values.Meets(low, high)
}

// bound returns a key that no value lies below, or above. Writers cut some bounds short, so it
// may lie further out than the text says.
func (c column) bound(text string, d predicate.Domain, upper bool) (key string, ok bool) {
	ofInteger := func(n int64) string {
		return string(d.AppendKey(nil, binary.LittleEndian.AppendUint64(nil, uint64(n))[:d.Width]))
	}
	switch id := c.t.ID(); {
	case text == "":
	case id == arrow.STRING:
		return stringBound(text, upper), true
	case id == arrow.BOOL:
		return map[string]string{"false": "\x00", "true": "\x01"}[text], text == "false" || text == "true"
	case arrow.IsInteger(id):
		n, err := strconv.ParseInt(text, 10, 8*d.Width)
		return ofInteger(n), err == nil
	case d.Order == predicate.Float:
		value, err := predicate.ParseValue(text, c.t)
		if err == nil {
			key = string(d.AppendKey(nil, value))
		}
		return key, err == nil && key != d.NaN()
	case id == arrow.DECIMAL128:
		return decimalBound(text, c.t.(arrow.DecimalType), d, upper)
	case id == arrow.DATE32, id == arrow.TIMESTAMP:
		n, ok := timeBound(text, id == arrow.DATE32, upper)
		return ofInteger(n), ok
	}
	return "", false
}

// stringBound takes a bound to be only the start of a value. Where Spark cuts a maximum it appends
// U+FFFD, which other characters lie above, and the cut may have halved the character before that.
func stringBound(text string, upper bool) string {
	if before, _, cut := strings.Cut(text, "\uFFFD"); cut {
		_, size := utf8.DecodeLastRuneInString(before)
		text = before[:len(before)-size]
	}
	if upper {
		return text + "\xff" // above all that starts so, in UTF-8
	}
	return text
}

// decimalBound allows for delta-rs, which rounds its bounds to a float64, and clamps those of whole numbers to an int64.
func decimalBound(text string, t arrow.DecimalType, d predicate.Domain, upper bool) (key string, ok bool) {
	f, err := strconv.ParseFloat(text, 64)
	if math.Abs(f) == 1<<63 {
		return "", false
	}
	const roundingError = 1e-14
	f *= math.Pow10(int(t.GetScale()))
	if upper {
		f = math.Floor(f + math.Abs(f)*roundingError)
	} else {
		f = math.Ceil(f - math.Abs(f)*roundingError)
	}
	if err != nil || math.IsInf(f, 0) || math.IsNaN(f) {
		return "", false
	}
	n, _ := big.NewFloat(f).Int(nil)
	return d.IntegerKey(n)
}

// timeBound returns days or microseconds. Spark cuts timestamps to milliseconds, and offsets to
// minutes. Before 1900 its calendars disagree, so such a bound says nothing.
func timeBound(text string, inDays, upper bool) (_ int64, ok bool) {
	for _, layout := range []string{time.RFC3339Nano, time.DateOnly, "2006-01-02T15:04:05", time.DateTime} {
		at, err := time.Parse(layout, text)
		if err != nil {
			continue
		}
		below, above := time.Duration(0), time.Millisecond
		if _, offset := at.Zone(); offset != 0 {
			below, above = time.Minute, time.Minute
		}
		switch ok = at.Year() >= 1900; {
		case inDays:
			return at.Unix() / (24 * 60 * 60), ok && layout == time.DateOnly
		case upper:
			return at.Add(above).UnixMicro(), ok
		}
		return at.Add(-below).UnixMicro(), ok
	}
	return 0, false
}
