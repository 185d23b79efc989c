package filter_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/pqgpu/parquet-gpu/filter"
)

func TestParseReadsWhatPeopleType(t *testing.T) {
	for text, want := range map[string]string{
		"status>=500 AND url IS NOT NULL":              "status >= 500 and url is not null",
		"\ufeff a\t==\u00a01\r\n":                      "a = 1",
		"a <> +1 && b ≠ -.5E3 || !c":                   "a != 1 and b != -.5e3 or not c = true",
		"(a or b) and not (c and d)":                   "(a = true or b = true) and not (c = true and d = true)",
		"((a = 1 and b = 2)) and c = 3":                "a = 1 and b = 2 and c = 3",
		"500 <= status":                                "status >= 500",
		"a not between 1 and 2 and b":                  "not (a >= 1 and a <= 2) and b = true",
		"a Not In(1,2)":                                "not a in (1, 2)",
		"url like '/it''s/%'":                          "starts_with(url, '/it''s/')",
		"`user id`.\"a\"\"b\" = ''":                    `"user id"."a""b" = ''`,
		`"and" = X'00ff' or s.in = 'é'`:                `"and" = x'00ff' or "s.in" = 'é'`,
		"größe < Infinity and x > -INF":                "größe < inf and x > -inf",
		"date = DATE '2024-03-01'":                     "date = timestamp '2024-03-01'",
		"time < time'12:00' or starts_with = NaN":      "time < time '12:00' or starts_with = nan",
		"a NOT ILIKE '%b_' ESCAPE '!'":                 "not a ilike '%b_' escape '!'",
		"Contains (a, x'00') or ends_with(ilike, '%')": "contains(a, x'00') or ends_with(ilike, '%')",
		"LEN(a)>1 and m [ 'k' ].b=2":                   "len(a) > 1 and m['k'].b = 2",
		"Exists(a, s->s.b and list_contains(s.c, 1))":  "exists(a, s -> s.b = true and list_contains(s.c, 1))",
		`regexp_matches(a, '\d''')`:                    `regexp_matches(a, '\d''')`,
		"TRUE and not false":                           "not false",
	} {
		if got, err := filter.Parse(text); err != nil || got.String() != want {
			t.Errorf("%q gives %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestParseNamesTheFaultAndItsPosition(t *testing.T) {
	for text, want := range map[string]string{
		"":                          "character 1: expected a column's name, but the filter ends",
		"é = 1 and":                 "character 10: expected a column's name",
		"(a = 1":                    `character 7: expected ")"`,
		"a = 1)":                    `character 6: expected "and", "or" or the end, found ")"`,
		"a = 1,000":                 `character 6: expected "and"`,
		"a = 'open":                 "character 5: this ' is never closed",
		"a = GET":                   "character 5: expected a value (text goes in single quotes)",
		`a = "GET"`:                 "character 5: expected a value (text goes in single quotes)",
		"a = ‘GET’":                 "character 5: '‘' is a curly quote",
		"day > 2024-03-01":          "character 7: malformed number; dates",
		"a = 1e99999":               "character 5: malformed number",
		"a = null":                  `character 5: a comparison with null is never true; use "is null"`,
		"user id = 1":               "character 6: expected a comparison (a name with spaces",
		"a like 5":                  "character 8: expected text in single quotes",
		"contains(a)":               `character 11: expected ","`,
		"regex_match(a, 'b')":       "regexp_matches",
		"array_contains(a, 1)":      "list_contains",
		"exists(a, b > 1)":          "as in x -> x > 1",
		"a = x'f'":                  "character 5: x'...' takes pairs",
		"a = 1; drop":               "character 6: unexpected ';'",
		strings.Repeat("(", 1e6):    "character 202: nested more than 200 deep",
		strings.Repeat("not ", 1e6): "nested more than 200 deep",
	} {
		if _, err := filter.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q gives %v, want %s", text, err, want)
		}
	}
}

func TestValuesOfEveryTypeRoundTrip(t *testing.T) {
	type level uint8
	for want, p := range map[string]filter.Predicate{
		"true":         {},
		"false":        filter.Or(),
		"a in ()":      filter.In[int]("a"),
		`"" = 3`:       filter.Equal("", level(3)),
		`"1st" != 0.1`: filter.NotEqual("1st", float32(0.1)),
		"a in (9223372036854775808, 1e+300, inf)":    filter.In("a", 1<<63, 1e300, math.Inf(1)),
		"a > 12345678901234567890.12":                filter.Greater("a", filter.Number("12345678901234567890.12")),
		"a <= x'1b5b'":                               filter.LessOrEqual("a", []byte("\x1b[")),
		"a < interval '1h30m0s'":                     filter.Less("a", 90*time.Minute),
		"a >= timestamp '2024-02-29T23:00:00.0005Z'": filter.GreaterOrEqual("a", time.Date(2024, 3, 1, 0, 0, 0, 5e5, time.FixedZone("", 3600))),
	} {
		if again, err := filter.Parse(p.String()); p.String() != want || err != nil || again.String() != want {
			t.Errorf("got %v and then %v, %v; want %s", p, again, err, want)
		}
	}
}
