package assemble_test

import (
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/read/assemble"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	tf "github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
)

var types, repetitions = parquet.Types, parquet.Repetitions

func text(name string) tf.Node { return tf.Optional(name, types.ByteArray).Logical(1, nil) }

// slicesOf cuts a file's first row group at some rows.
func slicesOf(t *testing.T, q backend.Queue, file tf.File, rows ...int64) (all []assemble.Slice) {
	r := &readtest.Ranges(file.Bytes())[0]
	columns := readtest.Measured(t, q, r)
	for i := 1; i < len(rows); i++ {
		segments := columntest.Must(measure.Cut(q, []measure.Part{{Cutter: new(measure.Cutter), Columns: columns, From: rows[i-1], To: rows[i]}}))
		all = append(all, assemble.Slice{Tree: r.File.Tree, Rows: rows[i] - rows[i-1], Columns: segments})
	}
	return all
}

// holds releases a batch, after comparing it with the JSON of each column.
func holds(t *testing.T, q backend.Queue, batch *column.Batch, columns ...string) {
	t.Helper()
	defer batch.Block.Release()
	want := make([]arrow.Array, len(columns))
	for i, json := range columns {
		want[i] = columntest.FromJSON(batch.Schema.Field(i).Type, json)
	}
	columntest.Holds(t, q, batch, array.NewRecordBatch(batch.Schema, want, -1))
}

func TestSlicesThatCutPagesAndListsAssembleTogether(t *testing.T) {
	file := tf.File{
		Schema: []tf.Node{tf.ListOf("l", repetitions.Optional, text("s")), tf.Optional("n", types.Int32)},
		RowGroups: []tf.RowGroup{{
			{Pages: []tf.Page{
				tf.PlainPage("a", "bcd", "ef", "g").WithRep(1, 0, 1, 1, 0, 0, 0, 1).WithDef(3, 3, 2, 3, 0, 1, 3, 3),
				tf.PlainPage("hi", "jklm").WithRep(1, 1, 0).WithDef(3, 3, 3),
			}},
			{Pages: []tf.Page{tf.DictionaryPage[int32](7, 8), tf.IndexPage(1, 1, 0).WithDef(1, 1, 0, 1), tf.PlainPage[int32](9).WithDef(1, 0, 1)}},
		}},
	}
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		batches := columntest.Must(assemble.Batches(q, slicesOf(t, q, file, 0, 2, 4, 5), assemble.Options{}))
		holds(t, q, batches[0], `[["a", null, "bcd"], null]`, `[8, null]`)
		holds(t, q, batches[1], `[[], ["ef", "g", "hi"]]`, `[7, null]`)
		holds(t, q, batches[2], `[["jklm"]]`, `[9]`)
	})
}

func TestTheBatchesBeforeDamageAreReturned(t *testing.T) {
	file := tf.Column(text("s"), tf.PlainPage("a").WithDef(1, 1), tf.PlainPage("\xff").WithDef(1, 1), tf.PlainPage("c").WithDef(1, 1))
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		batches, err := assemble.Batches(q, slicesOf(t, q, file, 0, 1, 2, 3), assemble.Options{ValidateUTF8: true})
		if corrupt, ok := errors.AsType[*pages.CorruptError](err); !ok || corrupt.Page != 1 || len(batches) != 1 {
			t.Fatalf("got %d batches and %v", len(batches), err)
		}
		holds(t, q, batches[0], `["a"]`)
	})
}

func TestATargetAddsConstantsAndNulls(t *testing.T) {
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		slices := slicesOf(t, q, readtest.Counting(1, 1, 2), 0, 2)
		fields := []arrow.Field{
			{Name: "key", Type: arrow.BinaryTypes.String, Nullable: true},
			slices[0].Tree.Arrow.Field(0),
			{Name: "missing", Type: arrow.ListOf(arrow.PrimitiveTypes.Int8), Nullable: true},
		}
		slices[0].Target = &schema.Target{
			Schema:  arrow.NewSchema(fields, nil),
			Origins: []schema.Origin{{Field: fields[0], Node: -1, Value: []byte("xy")}, {Field: fields[1]}, {Field: fields[2], Node: -1}},
		}
		holds(t, q, columntest.Must(assemble.Batches(q, slices, assemble.Options{}))[0], `["xy", "xy"]`, `[0, 1]`, `[null, null]`)
	})
}

func TestMeasureSeesWhatIndicesExpandTo(t *testing.T) {
	const entry, rows = 1 << 20, 2100
	file := tf.Column(tf.Required("s", types.ByteArray), tf.DictionaryPage(string(make([]byte, entry))), tf.IndexPage(1, make([]int, rows)...))
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		fits, overflows := slicesOf(t, q, file, 0, 2047)[0], slicesOf(t, q, file, 0, 2048)[0]
		if size := columntest.Must(assemble.Measure(fits)); size.Overflow != nil || size.Bytes/entry != 2047 {
			t.Errorf("2047 MiB of strings measure %+v", size)
		}
		if size := columntest.Must(assemble.Measure(overflows)); size.Overflow == nil {
			t.Errorf("2 GiB of strings measure %+v", size)
		}
	})
}

func TestMeasureRefusesColumnsThatDisagreeOnAList(t *testing.T) {
	pair := tf.Group("pairs", repetitions.Repeated, tf.Required("a", types.Int32), tf.Required("b", types.Int32))
	file := tf.File{Schema: []tf.Node{pair}, RowGroups: []tf.RowGroup{{
		{Pages: []tf.Page{tf.PlainPage[int32](1, 2).WithRep(1, 0, 1).WithDef(1, 1, 1)}},
		{Pages: []tf.Page{tf.PlainPage[int32](1).WithRep(1, 0).WithDef(1, 1)}},
	}}}
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		_, err := assemble.Measure(slicesOf(t, q, file, 0, 1)[0])
		if corrupt, ok := errors.AsType[*pages.CorruptError](err); !ok || corrupt.Code != pages.BadListOffsets || corrupt.Column != "pairs.b" {
			t.Errorf("got %v", err)
		}
	})
}
