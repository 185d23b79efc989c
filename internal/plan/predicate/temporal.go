package predicate

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/host/number"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate/syntax"
)

// temporal returns a literal in nanoseconds: since 1970, since midnight, or in all.
func temporal(l syntax.Literal, t arrow.DataType) (*big.Int, error) {
	text := strings.TrimSpace(l.Text)
	is := func(kind syntax.Kind) bool { return l.Kind == kind || l.Kind == syntax.String }
	isTime := t.ID() == arrow.TIME32 || t.ID() == arrow.TIME64
	switch {
	case isTime && is(syntax.Time):
		if at, ok := parseTime(text, "15:04:05", "15:04"); ok {
			return number.Nanoseconds(at.AddDate(1970, 0, 0)), nil
		}
		return nil, fmt.Errorf("%s is not a time of day, such as '14:30:00'", l)
	case (isTime || t.ID() == arrow.DURATION) && is(syntax.Interval):
		if d, err := time.ParseDuration(text); err == nil {
			return big.NewInt(int64(d)), nil
		}
		return nil, fmt.Errorf("%s is not a duration, such as '1h30m' or '250ms'", l)
	case !isTime && t.ID() != arrow.DURATION && is(syntax.Timestamp):
		return instant(l, t)
	}
	return nil, mismatch(l, t)
}

var (
	// zoneSuffix splits a timestamp that has a time of day from its offset.
	zoneSuffix = regexp.MustCompile(`^(.*:[\d.]+) ?(Z|UTC|[+-][\d:]+)$`)
	// tooFine finds digits past the nanosecond, which time.Parse would drop.
	tooFine = regexp.MustCompile(`[.,]\d{9}0*[1-9]`)
)

func instant(l syntax.Literal, t arrow.DataType) (*big.Int, error) {
	text := strings.ToUpper(strings.TrimSpace(l.Text))
	layouts := []string{"2006-1-2", "2006-1-2 15:04:05", "2006-1-2T15:04:05", "2006-1-2 15:04", "2006-1-2T15:04"}
	zoned := zoneSuffix.FindStringSubmatch(text)
	if zoned != nil {
		text = zoned[1] + strings.Replace(zoned[2], "UTC", "Z", 1)
		local := layouts[1:]
		layouts = nil
		for _, layout := range local {
			layouts = append(layouts, layout+"Z07:00", layout+"Z0700", layout+"Z07")
		}
	}
	at, ok := parseTime(text, layouts...)
	if !ok {
		return nil, fmt.Errorf("%s is not a date or a timestamp, such as '2024-03-01' or '2024-03-01 14:30:00+01:00'", l)
	}
	if stamp, ok := t.(*arrow.TimestampType); ok && zoned == nil && stamp.TimeZone != "" && !schema.IsUTC(stamp.TimeZone) {
		return nil, fmt.Errorf("%s could be in UTC or in the column's zone, %s; add an offset, as in '2024-03-01 00:00+01:00'", l, stamp.TimeZone)
	}
	return number.Nanoseconds(at), nil
}

func parseTime(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if at, err := time.Parse(layout, text); err == nil {
			return at, !tooFine.MatchString(text)
		}
	}
	return time.Time{}, false
}
