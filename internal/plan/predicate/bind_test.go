package predicate_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
)

var (
	number = arrow.PrimitiveTypes.Int32
	schema = arrow.NewSchema([]arrow.Field{
		{Name: "n", Type: number}, {Name: "text", Type: arrow.BinaryTypes.String}, {Name: "list", Type: arrow.ListOf(number)},
		{Name: "s", Type: arrow.StructOf(arrow.Field{Name: "a.b", Type: number})}, {Name: "twin", Type: number}, {Name: "twin", Type: number},
		{Name: "day", Type: arrow.FixedWidthTypes.Date32}, {Name: "utc", Type: arrow.FixedWidthTypes.Timestamp_ms},
		{Name: "paris", Type: &arrow.TimestampType{TimeZone: "Europe/Paris"}}, {Name: "clock", Type: arrow.FixedWidthTypes.Time32ms},
		{Name: "took", Type: arrow.FixedWidthTypes.Duration_s}, {Name: "id", Type: extensions.NewUUIDType()},
		{Name: "price", Type: &arrow.Decimal128Type{Precision: 9, Scale: 2}},
	}, nil)
)

func bind(text string) (*predicate.Bound, error) {
	return predicate.Bind(columntest.Must(filter.Parse(text)), schema)
}

func TestSpellingsOfOneCondition(t *testing.T) {
	for _, same := range [][]string{
		{"s.a.b > 1", `s."a.b" >= 1.5`, "s.a.b >= 0.2e1"},
		{"price < 0.1", "price <= 0.09", "price < 0.0901"},
		{"day >= '2024-03-01'", "day > date '2024-2-29'", "day > '2024-02-29 00:00:01'"},
		{
			"utc = '2024-03-01'", "utc = ' 2024-03-01t00:00:00.000z '", "utc = '2024-03-01 01:00+01'",
			"utc = '2024-02-29 19:00:00 -0500'", "utc = '2024-03-01 00:00:00 UTC'", "utc = '2024-03-01T05:30:00+05:30'",
		},
		{"clock = '9:30'", "clock = time '09:30:00.000'", "clock = interval '9h30m'"},
		{"took > '1.5s'", "took >= interval '2000ms'"},
		{"id = '00112233-4455-6677-8899-AABBCCDDEEFF'", "id = x'00112233445566778899aabbccddeeff'"},
	} {
		for _, text := range same[1:] {
			if got, err := bind(text); err != nil || !reflect.DeepEqual(got, columntest.Must(bind(same[0]))) {
				t.Errorf("%s differs from %s: %v", text, same[0], err)
			}
		}
	}
}

func TestMismatchesNameTheColumnAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"N = 1":                        `column "N": there is no field "N"; did you mean "n"?`,
		"s.c is null":                  `column "s.c": there is no field "c"`,
		"twin = 1":                     `several fields are called "twin"`,
		"list.element = 1":             "takes with exists",
		"list = 1":                     `a list can be tested only with "is null"`,
		"n = '1'":                      "type int32 cannot be compared with '1'",
		"n = nan":                      "type int32 cannot be compared with nan",
		"n":                            "type int32 cannot be compared with true",
		"false and text in ('a', 1)":   "type utf8 cannot be compared with 1",
		"n like '1%'":                  "type int32 cannot start with '1'",
		"day = 20240301":               "type date32 cannot be compared with 20240301",
		"day = '01/02/2024'":           "is not a date",
		"day = '2023-02-29'":           "is not a date",
		"paris > '2024-03-01'":         "Europe/Paris; add an offset",
		"clock = '0:00:00.0000000001'": "is not a time of day",
		"took > '3 days'":              "is not a duration",
		"id = 'abc'":                   "is not a UUID",
	} {
		if _, err := bind(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", text, err, want)
		}
	}
	if _, err := predicate.Bind(filter.Equal("n", filter.Number("1/2")), schema); err == nil {
		t.Error("1/2 passes for a number")
	}
}

func TestAFilterBuiltInALoop(t *testing.T) {
	wide, deep := filter.Or(), filter.IsNull("n")
	for i := range 1000 {
		wide, deep = filter.Or(wide, filter.Equal("n", i), filter.IsNull("s")), filter.Not(deep)
	}
	if _, err := predicate.Bind(wide, schema); err != nil || !slices.Equal(predicate.Columns(wide), []string{"n", "s"}) {
		t.Errorf("columns %v, error %v", predicate.Columns(wide), err)
	}
	if _, err := predicate.Bind(deep, schema); err == nil {
		t.Error("1,000 negations are not too deep")
	}
}
