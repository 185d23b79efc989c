package predicate_test

import (
	"reflect"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

func TestTheTestsOfOneColumnBecomeOne(t *testing.T) {
	s := arrow.NewSchema([]arrow.Field{{Name: "a", Type: arrow.PrimitiveTypes.Int32}, {Name: "b", Type: arrow.PrimitiveTypes.Int32}}, nil)
	bind := func(text string) *predicate.Bound {
		p, err := filter.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		b, err := predicate.Bind(p, s)
		if err != nil {
			t.Fatal(err)
		}
		return b
	}
	for long, short := range map[string]string{
		"a = 1 or a = 9 or a = 2 or a = 1":            "a in (1, 2, 9)",
		"a != 1 and not (a = 2 or b = 3)":             "a not in (1, 2) and b != 3",
		"a > 1 and b = 1 and a < 4 and a is not null": "a in (2, 3) and b = 1",
	} {
		if got, want := bind(long), bind(short); !reflect.DeepEqual(got, want) {
			t.Errorf("%s has %d tests, and differs from %s", long, len(got.Tests()), short)
		}
	}
}
