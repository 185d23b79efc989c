package pqarrow_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	arrowgo "github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/internal/testing/testenv"
	"github.com/pqgpu/parquet-gpu/pqgpu/pqarrow"
)

var (
	seeds      = flag.Int("seeds", 120, "how many random files to read on the CPU; the GPU reads a tenth")
	mostValues = flag.Int64("values", 30_000, "skip corpus files with more values; the GPU reads a fifth of those with a tenth")
)

// tally counts the scripts that were compared, and those in which arrow-go failed.
type tally struct{ compared, refused int }

func (c *tally) check(t *testing.T) {
	t.Helper()
	if t.Logf("%+v", *c); c.compared <= 4*c.refused {
		t.Error("arrow-go failed too often to be a reference")
	}
}

// compare makes the same random calls to both packages. Ours must never fail.
func (c *tally) compare(t *testing.T, data []byte, seed uint64) {
	t.Helper()
	for script := range scripts {
		random := func() *rand.Rand { return rand.New(rand.NewPCG(seed, uint64(script))) }
		props := randomProps(random(), parse(data))
		got := driver[*pqarrow.ColumnReader]{Rand: random(), fr: must(pqarrow.NewFileReader(parse(data), props, checked(t)))}
		gotErr := got.run(script)
		// In parallel, arrow-go's panics could not be recovered.
		props.Parallel = false
		want := driver[*arrowgo.ColumnReader]{Rand: random(), fr: must(arrowgo.NewFileReader(parse(data), props, memory.NewGoAllocator()))}
		wantErr := want.run(script)
		if err := errors.Join(got.flaws...); err != nil || gotErr != nil {
			t.Fatalf("script %d with %+v: %v", script, props, errors.Join(err, gotErr))
		}
		if wantErr != nil {
			c.refused++
			t.Logf("script %d: arrow-go: %.200v", script, wantErr)
			return // A later script could make it panic in a goroutine of its own.
		}
		c.compared++
		if err := firstDifference(got.log, want.log); err != nil {
			t.Fatalf("script %d with %+v: %v", script, props, err)
		}
	}
}

func firstDifference(got, want []event) error {
	var before []string
	for i := range min(len(got), len(want)) {
		if err := randomfile.Compare(got[i].rows, want[i].rows); err != nil {
			return fmt.Errorf("after %.60q: %w", before, err)
		}
		if got[i].what != want[i].what {
			return fmt.Errorf("after %.60q:\n got %.500s\nwant %.500s", before, got[i].what, want[i].what)
		}
		before = append(before, got[i].what)
	}
	if len(got) != len(want) {
		return fmt.Errorf("after %.60q: %d events, want %d", before, len(got), len(want))
	}
	return nil
}

func randomProps(r *rand.Rand, source *file.Reader) pqarrow.ArrowReadProperties {
	sizes := []int64{0, -1, 1, 7, 64, 1024, 1 + r.Int64N(source.NumRows()+1)}
	props := pqarrow.ArrowReadProperties{BatchSize: sizes[r.IntN(len(sizes))], Parallel: r.IntN(2) == 0}
	for column := range source.MetaData().NumColumns() {
		props.SetReadDict(column, r.IntN(4) == 0)
		props.SetForceLarge(column, r.IntN(4) == 0)
	}
	return props
}

func TestRandomCallsOnRandomFilesGiveWhatArrowGoGives(t *testing.T) {
	eachBackend(t, func(t *testing.T, onGPU bool) {
		var c tally
		for seed := range uint64(*seeds) {
			if onGPU && seed%10 != 0 {
				continue
			}
			f := must(randomfile.New(seed, 1500))
			t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
				t.Log(f)
				if refusedByArrowGo(t, f.Bytes) {
					return
				}
				c.compare(t, f.Bytes, seed)
			})
		}
		c.check(t)
	})
}

// refusedByArrowGo reports whether arrow-go cannot map a file's schema to Arrow.
func refusedByArrowGo(t *testing.T, data []byte) bool {
	err := parallel.Guard(func() error {
		_, err := arrowgo.NewFileReader(parse(data), arrowgo.ArrowReadProperties{}, nil)
		return err
	})
	if err != nil {
		t.Logf("arrow-go: %.200v", err)
	}
	return err != nil
}

func TestRandomCallsOnTheCorpusGiveWhatArrowGoGives(t *testing.T) {
	paths := must(filepath.Glob(filepath.Join(testenv.Shared(t, "corpus", "writers"), "*.parquet")))
	apache := testenv.Shared(t, "corpus", "parquet-testing")
	paths = append(paths, must(filepath.Glob(filepath.Join(apache, "*.parquet")))...)
	paths = append(paths, must(filepath.Glob(filepath.Join(apache, "*", "*.parquet")))...)
	eachBackend(t, func(t *testing.T, onGPU bool) {
		var c tally
		for i, path := range paths {
			data := must(os.ReadFile(path))
			if filepath.Base(path) == oldLists || refusedByArrowGo(t, data) {
				continue
			}
			if n := countValues(parse(data)); n > *mostValues || onGPU && (i%5 != 0 || n > *mostValues/10) {
				continue
			}
			t.Run(filepath.Base(path), func(t *testing.T) { c.compare(t, data, uint64(i+*seeds)) })
		}
		c.check(t)
	})
}

func countValues(source *file.Reader) (n int64) {
	for _, group := range source.MetaData().RowGroups {
		for _, chunk := range group.Columns {
			n += chunk.MetaData.NumValues
		}
	}
	return n
}

func TestTypesFromTheStoredSchema(t *testing.T) {
	text := arrow.BinaryTypes.String
	dictionary := func(index arrow.DataType) arrow.DataType {
		return &arrow.DictionaryType{IndexType: index, ValueType: text, Ordered: true}
	}
	words, numbers := [2]string{`["b",null,"a","b"]`, `["c","a","c"]`}, [2]string{`[86400000,null,0]`, `[172800000]`}
	lists := [2]string{`[["b","a"],null,["a",null]]`, `[["c","c"]]`}
	ints, id := arrow.PrimitiveTypes, `"00112233-4455-6677-8899-aabbccddeeff"`
	cases := []struct {
		t    arrow.DataType
		json [2]string
	}{
		{dictionary(ints.Int8), words},
		{dictionary(ints.Uint16), words},
		{dictionary(ints.Uint32), words},
		{dictionary(ints.Int64), words},
		{arrow.BinaryTypes.LargeString, words},
		{must(extensions.NewJSONType(text)), [2]string{`["1",null]`, `["2"]`}},
		{arrow.ListOf(dictionary(ints.Int8)), lists},
		{arrow.ListOf(dictionary(ints.Int64)), lists},
		{arrow.LargeListOf(text), lists},
		{arrow.FixedSizeListOf(2, text), lists},
		{arrow.FixedWidthTypes.Date64, numbers},
		{&arrow.TimestampType{Unit: arrow.Second, TimeZone: "Asia/Tokyo"}, numbers},
		{&arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "Asia/Tokyo"}, numbers},
		{&arrow.Decimal256Type{Precision: 12, Scale: 1}, numbers},
		{arrow.Null, [2]string{`[null]`, `[null,null]`}},
		{arrow.ListOf(extensions.NewUUIDType()), [2]string{`[[` + id + `,null],[]]`, `[[` + id + `]]`}},
		{arrow.MapOf(text, extensions.NewBool8Type()), [2]string{`[[{"key":"k","value":true}],null]`, `[[]]`}},
	}
	eachBackend(t, func(t *testing.T, _ bool) {
		var c tally
		for i, test := range cases {
			t.Run(test.t.String(), func(t *testing.T) {
				records := []arrow.RecordBatch{column(test.t, test.json[0]), column(test.t, test.json[1])}
				c.compare(t, write(records), uint64(i))
				c.compare(t, write(records, parquet.WithDictionaryDefault(false)), uint64(100+i))
			})
		}
		c.check(t)
	})
}

// narrowDecimal matches the types that arrow-go's schema widens.
var narrowDecimal = regexp.MustCompile(`decimal(32|64)`)

// The random files know their values, so this covers what arrow-go gets wrong too.
func TestTablesAndSeeksGiveWhatWasWritten(t *testing.T) {
	for seed := range uint64(*seeds) {
		f, r := must(randomfile.New(seed, 1500)), rand.New(rand.NewPCG(seed, 0))
		if narrowDecimal.MatchString(f.Schema().String()) || refusedByArrowGo(t, f.Bytes) {
			continue
		}
		want, props := f.Expect(randomfile.Selection{}).Rows, randomProps(r, parse(f.Bytes))
		table := must(pqarrow.ReadTable(t.Context(), bytes.NewReader(f.Bytes), nil, props, checked(t)))
		err := randomfile.Compare(rowsOf(table), want)

		props.BatchSize = 1 + r.Int64N(int64(len(want)/2+1))
		reader := must(must(pqarrow.NewFileReader(parse(f.Bytes), props, checked(t))).GetRecordReader(t.Context(), nil, nil))
		for range min(len(want), 5) {
			row := r.Int64N(int64(len(want)))
			must(0, reader.SeekToRow(row))
			got := randomfile.Rows(must(reader.Read()))
			err = errors.Join(err, randomfile.Compare(got, want[row:min(row+props.BatchSize, int64(len(want)))]))
		}
		if reader.Release(); err != nil {
			t.Errorf("seed %d: %v\n%v", seed, err, f)
		}
	}
}
