package prune_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/arrow/scalar"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/internal/plan/prune"
	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfilter"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testenv"
)

// The sample's columns.
const (
	even = iota
	text
	float
	unsigned
	price
)

// sample has 1,000 ascending rows in pages of 100. The floats are null from row 900, and row 5 has a NaN.
func sample(properties ...parquet.WriterProperty) []byte {
	s := arrow.NewSchema([]arrow.Field{
		{Name: "even", Type: arrow.PrimitiveTypes.Int64}, {Name: "text", Type: arrow.BinaryTypes.String, Nullable: true},
		{Name: "float", Type: arrow.PrimitiveTypes.Float64, Nullable: true}, {Name: "unsigned", Type: arrow.PrimitiveTypes.Uint32},
		{Name: "price", Type: &arrow.Decimal128Type{Precision: 20, Scale: 2}},
	}, nil)
	b := array.NewRecordBuilder(memory.DefaultAllocator, s)
	for i := range 1000 {
		f := fmt.Sprint(-float64(i))
		if i == 5 {
			f = fmt.Sprint(math.NaN())
		} else if i >= 900 {
			f = array.NullValueStr
		}
		for c, value := range []any{2 * i, fmt.Sprintf("w%03d", i), f, 1<<31 + int64(i), i - 500} {
			columntest.Must(0, b.Field(c).AppendValueFromString(fmt.Sprint(value)))
		}
	}
	var out bytes.Buffer
	properties = append([]parquet.WriterProperty{
		parquet.WithPageIndexEnabled(true), parquet.WithBloomFilterEnabled(true), parquet.WithMaxBloomFilterBytes(4096),
		parquet.WithDictionaryDefault(false), parquet.WithDataPageSize(1), parquet.WithBatchSize(100),
	}, properties...)
	table := array.NewTableFromRecords(s, []arrow.RecordBatch{b.NewRecordBatch()})
	columntest.Must(0, pqarrow.WriteTable(table, &out, 1000, parquet.NewWriterProperties(properties...), pqarrow.DefaultWriterProps()))
	return out.Bytes()
}

type file struct {
	*footer.File
	tree *schema.Tree
	r    io.ReaderAt
}

func open(data []byte, decryption *parquet.FileDecryptionProperties) file {
	f := columntest.Must(footer.Read(bytes.NewReader(data), int64(len(data)), limit.Default, decryption))
	f = columntest.Must(footer.Adopt(f.Whole(), int64(len(data)))) // Tests change its row groups.
	return file{f, columntest.Must(schema.Build(f.Meta, schema.Options{Int96Unit: arrow.Nanosecond})), bytes.NewReader(data)}
}

func (f file) bind(where string) *predicate.Bound {
	return columntest.Must(predicate.Bind(columntest.Must(filter.Parse(where)), f.tree.Arrow))
}

func (f file) rows(where string) string {
	return fmt.Sprint(columntest.Must(prune.Rows(f.bind(where), f.File, f.tree, 0, f.r, 0)))
}

func TestWhatASortedFileRulesOut(t *testing.T) {
	large := []parquet.WriterProperty{parquet.WithMaxBloomFilterBytes(1 << 20), parquet.WithBloomFilterNDV(200_000)}
	for _, f := range []file{open(sample(), nil), open(sample(large...), nil)} {
		for where, want := range map[string]string{
			"even = 250": "[{100 200}]", "even = 251": "[]", "even in (3, 5)": "[]", "even > 1998": "[]", "even is null": "[]",
			"even < 200 or even >= 1600": "[{0 100} {800 1000}]", "even >= 400 and text < 'w400'": "[{200 400}]",
			"text like 'w25%'": "[{200 300}]", "text = 'w250x'": "[]", "not text >= 'w100'": "[{0 100}]",
			"float is null": "[{900 1000}]", "float is not null": "[{0 900}]", "float > 0": "[]", "float = 0": "[{0 100}]",
			"float = -250": "[{200 300}]", "float = -250.5": "[]", "unsigned < 2147483748": "[{0 100}]", "unsigned < 5": "[]",
			"unsigned = 2147483648": "[{0 100}]", "price = -1": "[{400 500}]", "price = -1.5": "[]",
		} {
			if got := f.rows(where); got != want {
				t.Errorf("%s leaves %s, want %s", where, got, want)
			}
		}
	}
}

func TestStatisticsThatProveNothing(t *testing.T) {
	data := sample()
	type test struct {
		where  string
		change func(f file)
	}
	writer := func(name string) func(file) {
		return func(f file) {
			f.Meta.CreatedBy = &name
			*f.Meta = *columntest.Must(metadata.NewFileMetaData(columntest.Must(f.Meta.Serialize(t.Context())), nil))
		}
	}
	noOrders := func(f file) { f.Meta.ColumnOrders = nil }
	bounds := func(column int, low, high string) func(file) {
		return func(f file) {
			stats := f.Meta.RowGroups[0].Columns[column].MetaData.Statistics
			stats.MinValue, stats.MaxValue = []byte(low), []byte(high)
		}
	}
	nulls := func(column int, count int64) func(file) {
		return func(f file) { f.Meta.RowGroups[0].Columns[column].MetaData.Statistics.NullCount = &count }
	}
	const zero, nan = "\x00\x00\x00\x00\x00\x00\x00\x00", "\x00\x00\x00\x00\x00\x00\xf8\x7f"
	for name, test := range map[string]test{
		"no column orders": {"text > 'x'", noOrders},
		"an unknown order": {"even < 0", func(f file) { f.Meta.ColumnOrders[even].TYPE_ORDER = nil }},
		"an unknown annotation": {"even < 0", func(f file) {
			f.Meta.FileMetaData.Schema[1].LogicalType = f.Meta.FileMetaData.Schema[2].LogicalType
			rebuild(f)
		}},
		"old Java strings":           {"text > 'x'", writer("parquet-mr version 1.9.0 (build a)")},
		"old C++ unsigned":           {"unsigned < 5", writer("parquet-cpp version 1.2.0")},
		"old C++ decimals":           {"price > 500", writer("parquet-cpp-arrow version 3.0.0")},
		"Polars floats":              {"float > 1", writer("Polars")},
		"Polars unsigned":            {"unsigned < 5", writer("Polars")},
		"a NaN as the maximum":       {"float < -1e9", bounds(float, zero, nan)},
		"a NaN as the minimum":       {"float > 1", bounds(float, nan, zero)},
		"Polars strings":             {"text > 'x'", writer("Polars (python) version 2.0.0 (build a)")},
		"parquet-go decimals":        {"price > 500", writer("github.com/parquet-go/parquet-go version 0.32.0(build )")},
		"more nulls than values":     {"text > 'x'", nulls(text, 1001)},
		"negative nulls":             {"text > 'x'", nulls(text, -2)},
		"nulls in a required column": {"even < 0", nulls(even, 1)},
		"only nulls, and bounds":     {"text is not null and text > 'x'", nulls(text, 1000)},
		"bounds the wrong way":       {"text > 'x'", bounds(text, "b", "a")},
		"a short number":             {"even < 0", bounds(even, "\x01", "\x02")},
		"no null count":              {"text is null", func(f file) { f.Meta.RowGroups[0].Columns[text].MetaData.Statistics.NullCount = nil }},
		"a truncated maximum":        {"text > 'w999'", bounds(text, "w", "x")},
		"deprecated floats without orders": {"float > 1", func(f file) {
			stats := f.Meta.RowGroups[0].Columns[float].MetaData.Statistics
			stats.Min, stats.Max, f.Meta.ColumnOrders = stats.MinValue, stats.MaxValue, nil
		}},
		"deprecated and unsigned": {"unsigned < 5", func(f file) {
			stats := f.Meta.RowGroups[0].Columns[unsigned].MetaData.Statistics
			stats.Min, stats.Max, stats.MinValue, stats.MaxValue = stats.MinValue, stats.MaxValue, nil, nil
		}},
	} {
		f := open(data, nil)
		before := prune.NewSieve(f.bind(test.where), f.tree).MayMatch(f.File, 0)
		test.change(f)
		if after := prune.NewSieve(f.bind(test.where), f.tree).MayMatch(f.File, 0); before || !after {
			t.Errorf("%s: may match is %t before and %t after", name, before, after)
		}
	}
}

// rebuild builds the schema again, as for a footer that was written so.
func rebuild(f file) { *f.File = *columntest.Must(footer.Adopt(f.Meta, f.Meta.GetSourceFileSize())) }

func TestNaNsLieOutsideTheBounds(t *testing.T) {
	f := open(sample(), nil)
	stats := f.Meta.RowGroups[0].Columns[float].MetaData.Statistics
	for _, count := range []*int64{nil, new(int64)} {
		stats.NanCount = count
		if got := prune.NewSieve(f.bind("not float <= 0"), f.tree).MayMatch(f.File, 0); got != (count == nil) {
			t.Errorf("may match is %t with a NaN count of %v", got, count)
		}
	}
}

func TestEncryptedIndexesRuleNothingOut(t *testing.T) {
	const key = "0123456789abcdef"
	data := sample(parquet.WithEncryptionProperties(parquet.NewFileEncryptionProperties(key)))
	f := open(data, parquet.NewFileDecryptionProperties(parquet.WithFooterKey(key)))
	if got := f.rows("even = 251"); got != "[{0 1000}]" {
		t.Errorf("rows %s", got)
	}
}

func TestCutIndexesRuleNothingOut(t *testing.T) {
	f := open(sample(), nil)
	chunk := f.Meta.RowGroups[0].Columns[even]
	for where, lengths := range map[string][]*int32{
		"even > 1900": {chunk.ColumnIndexLength, chunk.OffsetIndexLength},
		"even = 251":  {chunk.MetaData.BloomFilterLength},
	} {
		for _, length := range lengths {
			whole := *length
			for _, *length = range []int32{-1, 1, 20, whole - 1, math.MaxInt32} {
				if got := f.rows(where); got != "[{0 1000}]" && got != "[{100 200}]" {
					t.Errorf("%s leaves %s with %d of %d bytes", where, got, *length, whole)
				}
			}
			*length = whole
		}
	}
}

func TestAFileThatEndsEarlyIsAnError(t *testing.T) {
	f := open(sample(), nil)
	if _, err := prune.Rows(f.bind("even = 2"), f.File, f.tree, 0, bytes.NewReader(nil), 0); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Error(err)
	}
}

// locate returns the chunks of a range of some rows.
func (f file) locate(useIndexes bool, rows ...int64) []plan.Chunk {
	set := new(rowset.Set)
	for _, row := range rows {
		set.AddRange(row, row+1)
	}
	source := store.SourceOf(f.r, f.Meta.GetSourceFileSize(), 0)
	r, _ := plan.Range{File: &plan.File{Source: source, Footer: f.File, Tree: f.tree}, To: f.Rows(0)}.With(set)
	chunks := readtest.Located(r, useIndexes)
	return chunks
}

func TestTheIndexAndTheHeadersLocateTheSamePages(t *testing.T) {
	f := open(sample(parquet.WithDictionaryFor("text", true), parquet.WithDictionaryCostFallbackFor("text", false)), nil)
	indexed, walked := f.locate(true, 99, 200, 999), f.locate(false, 99, 200, 999)
	for i := range indexed {
		whole, got := columntest.Must(f.Chunk(0, f.tree.Leaves[i])), indexed[i].Pages
		if len(got.Data) != 3 || got.Data[0].Offset != whole.Offset+got.Dictionary.Size || got.Data[2].End() != whole.Offset+whole.Size ||
			(got.Dictionary.Size > 0) != (i == text) || got.Data[1].FirstRow != 200 || got.Data[1].Ordinal != 2 {
			t.Errorf("column %d: %+v of %+v", i, got, whole)
		}
	}
	for _, i := range []int{even, text, price} { // The others are too small to walk through.
		if got, want := walked[i].Pages, indexed[i].Pages; !slices.Equal(got.Data, want.Data) || got.Dictionary.Size != want.Dictionary.Size {
			t.Errorf("column %d: the headers give %+v, and the index %+v", i, got, want)
		}
	}
}

func TestConstantsSettleTheirTests(t *testing.T) {
	f := open(sample(), nil)
	values := func(path []string) ([]byte, bool) {
		value, ok := map[string][]byte{"even": scalar.NewInt64Scalar(-4).Data(), "text": []byte("a b"), "float": nil}[path[0]]
		return value, ok
	}
	for where, want := range map[string]string{
		"even < 0 and text like 'a%'": "true 0", "even = 4": "false 0", "not float = 1": "false 0", "float is null": "true 0",
		"even = 4 or price = 1": "true 1", "even = -4 or price = 1": "true 0", "price = 1 and text = ''": "false 0",
	} {
		if rest, may := prune.Constants(f.bind(where), values); fmt.Sprint(may, len(rest.Tests())) != want {
			t.Errorf("%s: %t with %d tests left, want %s", where, may, len(rest.Tests()), want)
		}
	}
}

func TestNoMatchingRowOfARandomFileIsRuledOut(t *testing.T) {
	var skipped, all int
	for seed := range uint64(100) {
		written := columntest.Must(randomfile.New(seed, 400, parquet.WithStats(seed%8 > 0), parquet.WithPageIndexEnabled(true),
			parquet.WithBloomFilterEnabled(true), parquet.WithMaxBloomFilterBytes(1024), parquet.WithDataPageSize(1), parquet.WithBatchSize(5)))
		f, r, rows := open(written.Bytes, nil), rand.New(rand.NewPCG(seed, 8)), written.Expect(randomfile.Selection{}).Rows
		for range 20 {
			where, left := randomfilter.New(r, written.Schema(), rows), rows
			for g, n := range written.Groups {
				ranges := columntest.Must(prune.Rows(f.bind(where.String()), f.File, f.tree, g, f.r, 0))
				for i, row := range left[:n] {
					if all++; slices.ContainsFunc(ranges, func(r prune.Range) bool { return r.From <= int64(i) && int64(i) < r.To }) {
						continue
					}
					if skipped++; where.Keeps(row) {
						t.Fatalf("seed %d, where %v: row %d of group %d is not in %v\n%v", seed, where, i, g, ranges, written)
					}
				}
				left = left[n:]
			}
		}
	}
	if t.Logf("%d of %d rows were ruled out", skipped, all); skipped < all/10 {
		t.Error("that is too few to show anything")
	}
}

func TestOtherWritersIndexesAndBloomFiltersAreUsed(t *testing.T) {
	for name, test := range map[string]struct{ where, want string }{
		"data_index_bloom_encoding_stats.parquet":       {"String = 'missing'", "[]"},
		"data_index_bloom_encoding_with_length.parquet": {"String = 'missing'", "[]"},
		"int32_with_null_pages.parquet":                 {"int32_field is not null", "[{0 200} {300 1000}]"},
		"datapage_v1-uncompressed-checksum.parquet":     {"a is not null", "[{0 5120}]"}, // It calls every page null.
	} {
		f := open(columntest.Must(os.ReadFile(testenv.Shared(t, "corpus", "parquet-testing", name))), nil)
		if got := f.rows(test.where); got != test.want || !prune.NewSieve(f.bind(test.where), f.tree).MayMatch(f.File, 0) {
			t.Errorf("%s: %s leaves %s, want %s, and not from the footer alone", name, test.where, got, test.want)
		}
	}
}
