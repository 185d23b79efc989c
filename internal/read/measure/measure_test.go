package measure_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	tf "github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
)

var (
	optionalStrings = tf.Optional("s", parquet.Types.ByteArray)
	listOfStrings   = tf.ListOf("l", parquet.Repetitions.Optional, optionalStrings)
)

// counts is a Position's levels, values, string bytes and rows.
type counts [4]uint64

func countsOf(p measure.Position) counts {
	return counts{uint64(p.Levels), uint64(p.Values), p.Bytes, p.Slots(0)}
}

// lists is ["a", null, "bcd"], null, [], ["ef", "g" | "hi"], ["jklm"], with a page ending at the bar.
func lists() tf.File {
	return tf.Column(listOfStrings,
		tf.PlainPage("a", "bcd", "ef", "g").WithRep(1, 0, 1, 1, 0, 0, 0, 1).WithDef(3, 3, 2, 3, 0, 1, 3, 3),
		tf.PlainPage("hi", "jklm").WithRep(1, 1, 0).WithDef(3, 3, 3))
}

func TestEveryEncodingOfStringsMeasuresTheSame(t *testing.T) {
	words, def := []string{"apple", "apricot", "", "apple"}, []int{1, 0, 1, 1, 0, 1}
	blocks := tf.Blocks{}
	encoded := map[string][]tf.Page{
		"plain":        {tf.PlainPage(words...).WithDef(1, def...)},
		"version 2":    {tf.PlainPage(words...).WithDef(1, def...).AsV2()},
		"dictionary":   {tf.DictionaryPage(words[:3]...), tf.IndexPage(2, 0, 1, 2, 0).WithDef(1, def...)},
		"delta length": {tf.DataPage(parquet.Encodings.DeltaLengthByteArray, 4, tf.DeltaLength(blocks, words...)).WithDef(1, def...)},
		"delta":        {tf.DataPage(parquet.Encodings.DeltaByteArray, 4, tf.DeltaByteArray(blocks, words...)).WithDef(1, def...)},
	}
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		for name, chunk := range encoded {
			for _, codec := range []compress.Compression{compress.Codecs.Uncompressed, compress.Codecs.Snappy, compress.Codecs.Zstd} {
				file := tf.Column(optionalStrings, chunk...).Compressed(codec)
				p := readtest.Measured(t, q, &readtest.Ranges(file.Bytes())[0])[0][0]
				if got, want := countsOf(p.End), (counts{6, 4, 17, 6}); p.Err != nil || got != want {
					t.Errorf("%s, %v: got %v, %v, want %v", name, codec, got, p.Err, want)
				}
			}
		}
	})
}

func TestADamagedPageLeavesItsNeighboursMeasured(t *testing.T) {
	file := tf.Column(tf.Required("s", parquet.Types.ByteArray),
		tf.DictionaryPage("a", "bc"), tf.IndexPage(2, 0, 1), tf.IndexPage(2, 0, 2), tf.IndexPage(2, 1, 1))
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		column := readtest.Measured(t, q, &readtest.Ranges(file.Bytes())[0])[0]
		if corrupt, ok := errors.AsType[*pages.CorruptError](column[1].Err); !ok || corrupt.Code != pages.IndexOutOfRange || corrupt.Page != 2 {
			t.Errorf("the damaged page has the error %v", column[1].Err)
		}
		if column[0].Err != nil || column[2].Err != nil || column[0].End.Bytes != 3 || column[2].End.Bytes != 4 {
			t.Errorf("its neighbours are %+v and %+v", column[0], column[2])
		}
	})
}

func TestAPageThatCameInTwoRequestsIsJoined(t *testing.T) {
	values := tf.Plain("one", "two", "three")
	r := &readtest.Ranges(tf.Column(tf.Required("s", parquet.Types.ByteArray), tf.PlainPage("one", "two", "three")).Bytes())[0]
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		for cut := 1; cut < len(values); cut++ {
			run := readtest.Runs(t, q, r, readtest.Chunks(r))[0][0]
			start, end := readtest.Upload(t, q, values[:cut]), readtest.Upload(t, q, values[cut:])
			start.Block.Retain()
			run.Start, run.Entries[0].Data = []backend.Extent{start}, end.Data
			readtest.Measure(t, q, run)
			p := run.Pages[0]
			joined := backend.Read(q, p.Source().Data, len(values))
			if err := q.Wait(); err != nil || p.Err != nil || p.End.Bytes != 11 || !slices.Equal(joined, values) {
				t.Errorf("cut at %d: %q, %d bytes, %v, %v", cut, joined, p.End.Bytes, p.Err, err)
			}
		}
	})
}

func TestCutFindsRowsInsidePages(t *testing.T) {
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		columns := readtest.Measured(t, q, &readtest.Ranges(lists().Bytes())[0])
		var cutter measure.Cutter
		for rows, want := range map[[2]int64][]counts{ // where each segment starts and ends
			{0, 1}: {{}, {3, 2, 4, 1}},
			{1, 3}: {{3, 2, 4, 1}, {5, 2, 4, 3}},
			{3, 4}: {{5, 2, 4, 3}, {7, 4, 7, 4}, {}, {1, 1, 2, 0}},
			{4, 5}: {{1, 1, 2, 0}, {2, 2, 6, 1}},
		} {
			var got []counts
			for _, s := range columntest.Must(measure.Cut(q, []measure.Part{{Cutter: &cutter, Columns: columns, From: rows[0], To: rows[1]}}))[0] {
				got = append(got, countsOf(s.From), countsOf(s.To))
			}
			if !slices.Equal(got, want) {
				t.Errorf("rows %v: got %v, want %v", rows, got, want)
			}
		}
	})
}

type meter struct{ most, now int64 }

func (m *meter) Allocated(size int64) { m.now += size; m.most = max(m.most, m.now) }
func (m *meter) Freed(size int64)     { m.now -= size }

func TestCostAndEstimateCoverWhatIsAllocated(t *testing.T) {
	const rows = 5000
	def, indices := slices.Repeat([]int{1}, rows), slices.Repeat([]int{0, 1}, rows/2)
	file := tf.Column(optionalStrings, tf.DictionaryPage("a", "bc"), tf.IndexPage(1, indices...).WithDef(1, def...))
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		r := &readtest.Ranges(file.Compressed(compress.Codecs.Snappy).Bytes())[0]
		chunks, m := readtest.Chunks(r), new(meter)
		runs := readtest.Runs(t, q, r, chunks)[0]
		readtest.Measure(t, backend.Metered(q, m), runs...)
		cost := runs[0].Entries[0].Cost + runs[1].Entries[0].Cost
		estimate := int64(measure.Estimate(&chunks[0].Chunk.Chunk.Chunk, chunks[0].Leaf))
		if m.most < 8*rows || m.most > cost || cost > estimate {
			t.Errorf("allocated %d, at a cost of %d and an estimate of %d", m.most, cost, estimate)
		}
	})
}

func TestAHeaderIsRefusedBeforeAnythingIsAllocated(t *testing.T) {
	limits := limit.Default
	limits.PageSize, limits.PageValues = 1000, 100
	chunk := readtest.Chunks(&readtest.Ranges(readtest.Counting(1, 1, 1).Compressed(compress.Codecs.Snappy).Bytes())[0])[0]
	for name, c := range map[string]struct {
		edit func(*measure.Entry)
		want any
	}{
		"wrong encoding": {func(e *measure.Entry) { e.Encoding = parquet.Encodings.DeltaByteArray }, new(*pages.CorruptError)},
		"new encoding":   {func(e *measure.Entry) { e.Encoding = 99 }, new(*pages.UnsupportedError)},
		"ratio":          {func(e *measure.Entry) { e.DecodedSize = 23 * e.StoredSize }, new(*pages.CorruptError)},
		"size":           {func(e *measure.Entry) { e.StoredSize = 1001 }, new(*pages.LimitError)},
		"values":         {func(e *measure.Entry) { e.Values = 101 }, new(*pages.LimitError)},
	} {
		e := measure.Entry{Header: pages.Header{Values: 100, StoredSize: 40, DecodedSize: 800, Compressed: true}}
		if err := chunk.Complete(&e, &limits); err != nil {
			t.Fatal(err)
		}
		c.edit(&e)
		if err := chunk.Complete(&e, &limits); !errors.As(err, c.want) {
			t.Errorf("%s: got %v, want a %T", name, err, c.want)
		}
	}
}
