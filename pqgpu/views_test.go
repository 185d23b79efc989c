package pqgpu_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

const viewRows, viewLength = 4000, 200

// texts returns a file whose column "kind" has so many distinct strings of viewLength bytes.
func texts(distinct int, properties ...parquet.WriterProperty) []byte {
	events := make([]event, viewRows)
	for i := range events {
		events[i] = event{id: i, kind: fmt.Sprintf("%0*d", viewLength, i%distinct)}
	}
	return eventFile(events, viewRows, append(properties, parquet.WithDataPageSize(64<<10))...)
}

// dataBuffers returns those of the first column of a result.
func (r result) dataBuffers() (buffers []*memory.Buffer, size int) {
	for _, record := range r.records {
		for _, buffer := range record.Column(0).Data().Buffers()[2:] {
			buffers, size = append(buffers, buffer), size+buffer.Len()
		}
	}
	return buffers, size
}

func (t rig) readViews(data []byte, options ...pqgpu.ReadOption) result {
	t.Helper()
	f, options := open(t, data), append(options, pqgpu.WithColumns("kind"))
	got := t.read(f, append(options, pqgpu.WithStringViews())...)
	if err := randomfile.Compare(got.rows(), t.read(f, options...).rows()); err != nil || got.schema.Field(0).Type.ID() != arrow.STRING_VIEW {
		t.Fatalf("%v, in %v", err, got.schema)
	}
	return got
}

func TestViewsDoNotRepeatADictionary(t *testing.T) {
	eachBackend(t, func(t rig) {
		if _, size := t.readViews(texts(10)).dataBuffers(); size > viewRows*viewLength/10 {
			t.Errorf("10 strings take %d bytes", size)
		}
	})
}

func TestViewsPointIntoPagesOnTheCPU(t *testing.T) {
	for _, codec := range all(codecs.Uncompressed, codecs.Snappy) {
		data := texts(viewRows, parquet.WithDictionaryFor("kind", false), parquet.WithCompression(codec))
		buffers, _ := rig{T: t, backend: pqgpu.CPU}.readViews(data).dataBuffers()
		if plain := testfile.Plain(fmt.Sprintf("%0*d", viewLength, 7)); !strings.Contains(string(buffers[0].Bytes()), string(plain)) {
			t.Errorf("%v: the strings have been moved from behind their lengths", codec)
		}
	}
}

func TestAFewViewsDoNotKeepTheirPages(t *testing.T) {
	eachBackend(t, func(t rig) {
		for _, dictionary := range all(false, true) {
			data := texts(viewRows, parquet.WithDictionaryFor("kind", dictionary))
			for _, rows := range all(pqgpu.WithRows(5, 8), where("id in (5, 2000, 3999)")) {
				if _, size := t.readViews(data, rows).dataBuffers(); size != 3*viewLength {
					t.Errorf("3 strings keep %d bytes", size)
				}
			}
		}
	})
}

func TestTheMemoryLimitCountsWhatViewsKeep(t *testing.T) {
	const limit = 512 << 10
	eachBackend(t, func(t rig) {
		for _, record := range t.readViews(texts(viewRows, parquet.WithDictionaryFor("kind", false)), pqgpu.WithMemoryLimit(limit)).records {
			if _, size := (result{records: all(record)}).dataBuffers(); size > limit/4 {
				t.Errorf("a batch keeps %d bytes", size)
			}
		}
	})
}

func TestViewsOfADatasetAndOfItsSplits(t *testing.T) {
	const long = "longer-than-twelve-bytes"
	b := &bucket{objects: map[string][]byte{
		"k=" + long + "/1": fromJSON(`[{"id":1,"l":["`+long+`",null,"a"]},{"id":2}]`, idField, nullable("l", arrow.ListOf(stringType))),
		"k=short/2":        fromJSON(`[{"id":3,"t":"`+long+`"}]`, idField, nullable("t", arrow.BinaryTypes.LargeString)),
	}}
	want := strings.ReplaceAll(`[1,2,3] [["L",null,"a"],null,null] [null,null,"L"] ["L","L","short"]`, "L", long)
	eachBackend(t, func(t rig) {
		d := t.dataset(b, ".")
		t.gives(d, want, pqgpu.WithStringViews(), pqgpu.WithUTF8Validation())
		t.gives(d, want, pqgpu.WithStringViews(), pqgpu.WithBatchSize(3))

		var split pqgpu.Split
		if err := split.UnmarshalBinary(columntest.Must(columntest.Must(d.Splits(t.Context(), 1<<20, pqgpu.WithStringViews()))[0].MarshalBinary())); err != nil {
			t.Fatal(err)
		}
		part := columntest.Must(pqgpu.OpenSplit(t.Context(), b, split))
		got := t.gives(part, want).schema
		if !got.Equal(columntest.Must(part.Schema(t.Context()))) || strings.Count(got.String(), "string_view") != 3 {
			t.Errorf("the split gives %v", got)
		}
	})
}

func TestViewsAreValidated(t *testing.T) {
	data := eventFile(all(event{kind: "not UTF-8 at its end \xff"}), 1)
	eachBackend(t, func(t rig) {
		mentions(t, as[*pqgpu.CorruptError](t, t.try(open(t, data), pqgpu.WithStringViews(), pqgpu.WithUTF8Validation()).err), "UTF-8")
	})
}
