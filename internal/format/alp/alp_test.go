package alp

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// encode returns the page that arrow-go writes for values.
func encode[T float32 | float64](t *testing.T, length int, values []T) []byte {
	leaf := schema.NewFloat64Node("c", parquet.Repetitions.Required, -1)
	if _, ok := any(values).([]float32); ok {
		leaf = schema.NewFloat32Node("c", parquet.Repetitions.Required, -1)
	}
	var out bytes.Buffer
	root := must(schema.NewGroupNode("schema", parquet.Repetitions.Required, schema.FieldList{leaf}, -1))
	w := file.NewParquetWriter(&out, root, file.WithWriterProps(parquet.NewWriterProperties(
		parquet.WithDictionaryDefault(false), parquet.WithALPEncoding(true),
		parquet.WithEncoding(parquet.Encodings.ALP), parquet.WithALPVectorSize(length))))
	must(must(must(w.AppendRowGroupChecked()).NextColumn()).(interface {
		WriteBatch([]T, []int16, []int16) (int64, error)
	}).WriteBatch(values, nil, nil))
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	header, n, err := pages.ParseHeader(out.Bytes()[4:])
	if err != nil || header.Encoding != Encoding || int(header.Values) != len(values) {
		t.Fatalf("got %+v, %v", header, err)
	}
	return slices.Clip(out.Bytes()[4+n:][:header.StoredSize])
}

// numbers returns decimals of the given bits and digits, with some exceptions.
func numbers[T float32 | float64](n, bits, digits int) []T {
	random := rand.New(rand.NewPCG(uint64(bits), uint64(digits)))
	odd := []float64{math.NaN(), math.Inf(-1), math.Copysign(0, -1), math.Pi, 1e-40}
	values := make([]T, n)
	for i := range values {
		values[i] = T(float64(int64(random.Uint64())>>(64-bits)) / math.Pow10(digits))
		if random.IntN(20) == 0 {
			values[i] = T(odd[random.IntN(len(odd))])
		}
	}
	return values
}

func roundTrip[T float32 | float64](t *testing.T, width int) {
	for bits := 1; bits <= 8*width; bits++ {
		for _, shape := range []struct{ n, length, digits int }{{1, 8, 1}, {64, 8, bits % 19}, {1100, 1024, 0}, {300, 32768, 2}} {
			values := numbers[T](shape.n, bits, shape.digits)
			page := encode(t, shape.length, values)
			for _, count := range []int{shape.n, shape.n / 3} {
				got := make([]byte, count*width)
				if code := Decode(got, page, width, count); code != pages.OK || !bytes.Equal(got, testfile.Plain(values[:count]...)) {
					t.Errorf("%d bits, %d of %+v: %v, or wrong values", bits, count, shape, code)
				}
			}
		}
	}
}

func TestFloatsOfEveryBitWidth(t *testing.T)  { roundTrip[float32](t, 4) }
func TestDoublesOfEveryBitWidth(t *testing.T) { roundTrip[float64](t, 8) }

func TestPowersOfTenAreCorrectlyRounded(t *testing.T) {
	for e := -maxExponent64; e <= maxExponent64; e++ {
		literal := fmt.Sprint("1e", e)
		if math.Pow10(e) != must(strconv.ParseFloat(literal, 64)) || float32(math.Pow10(e)) != float32(must(strconv.ParseFloat(literal, 32))) {
			t.Error(literal)
		}
	}
}

func TestDamagedFields(t *testing.T) {
	page := encode(t, 8, []float32{1.5, 2.5, float32(math.NaN())})
	for name, test := range map[string]struct {
		at    int
		value byte
		want  pages.Code
	}{
		"mode 1":                {0, 1, pages.ValueOutOfRange},
		"packing 1":             {1, 1, pages.ValueOutOfRange},
		"vectors of 4":          {2, 2, pages.BadValueSize},
		"vectors of 65536":      {2, 16, pages.BadValueSize},
		"a value too few":       {3, 2, pages.TooFewValues},
		"two billion values":    {6, 0x7f, pages.TooFewValues},
		"negative count":        {6, 0x80, pages.TooFewValues},
		"offset elsewhere":      {7, 5, pages.BadValueSize},
		"exponent 11":           {11, 11, pages.ValueOutOfRange},
		"factor above exponent": {12, page[11] + 1, pages.ValueOutOfRange},
		"4 exceptions in 3":     {13, 4, pages.ValueOutOfRange},
		"33 bits":               {19, 33, pages.BadBitWidth},
		"exception at 3 of 3":   {len(page) - 6, 3, pages.ValueOutOfRange},
	} {
		damaged := slices.Clone(page)
		damaged[test.at] = test.value
		if got := Decode(make([]byte, 12), damaged, 4, 3); got != test.want {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestPageCutOrChangedAnywhere(t *testing.T) {
	const count = 30
	page, dst := encode(t, 8, numbers[float64](count, 61, 0)), make([]byte, 8*count)
	for at := range page {
		if code := Decode(dst, page[:at:at], 8, count); code != pages.TooFewValues {
			t.Errorf("cut at %d: %v", at, code)
		}
		damaged := slices.Clip(slices.Clone(page))
		for value := range 256 {
			damaged[at] = byte(value)
			Decode(dst, damaged, 8, count) // any code will do, but no panic
		}
	}
}
