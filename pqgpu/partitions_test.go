package pqgpu_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func TestPartitionsBecomeColumnsAndPruneFiles(t *testing.T) {
	eachBackend(t, func(t rig) {
		objects := map[string][]byte{
			"x=0/t/n=-7/s=a%2Fb/0": ids(0, 2), "x=0/t/n=10/s=/0": ids(2, 3), "x=0/t/n=10/s=100%/0": ids(3, 4),
			"x=0/t/n=__HIVE_DEFAULT_PARTITION__/s=5/0": ids(4, 5), "x=0/t/z": ids(5, 6),
		}
		d := t.dataset(&bucket{objects: objects}, "x=0/t")
		const n, s = "[-7,-7,10,10,null,null]", `["a/b","a/b","","100%","5",null]`
		t.gives(d, "[0,1,2,3,4,5] "+n+" "+s)
		t.gives(d, s+" "+n, pqgpu.WithColumns("s", "n"), pqgpu.WithLargeOffsets())
		t.gives(d, s+" "+n, pqgpu.WithColumns("s", "n"), pqgpu.WithStringViews())
		t.gives(d, n+" "+s, pqgpu.WithColumns("n", "s"), pqgpu.WithDictionaries("n", "s"))
		t.gives(d, "[4,5]", pqgpu.WithColumns("id"), where("n is null"))
		t.gives(d, "[2]", pqgpu.WithColumns("id"), where("n = 10"), pqgpu.WithRows(1, 3))
		t.gives(d, "[] [] []", where("n > 99"))
		mentions(t, t.try(d, pqgpu.WithColumns("n", "n")).err, "twice")

		b := &bucket{objects: objects}
		r := t.gives(t.dataset(b, "x=0/t/n=*"), "[3] [10]", pqgpu.WithColumns("id", "n"), where("not (n <> 10 or id < 3)"))
		if len(b.opened) != 2 || r.stats.FilesSkipped != 2 || r.stats.RowGroupsSkipped != 1 {
			t.Errorf("opened %v, with %+v", b.opened, r.stats)
		}
	})
}

func TestLongPartitionColumns(t *testing.T) {
	const rows = 9000
	eachBackend(t, func(t rig) {
		r := t.read(t.dataset(&bucket{objects: map[string][]byte{"n=3/s=seven77/0": ids(0, rows)}}, "."), pqgpu.WithColumns("n", "s"))
		n, s := r.records[0].Column(0).(*array.Int64), r.records[0].Column(1).(*array.String)
		for i := range rows {
			if n.Value(i) != 3 || s.Value(i) != "seven77" {
				t.Fatalf("row %d has %d and %q", i, n.Value(i), s.Value(i))
			}
		}
	})
}

func TestAKeyThatFilesStoreHasItsStoredType(t *testing.T) {
	for _, test := range []struct {
		stored          arrow.DataType
		folders, values [2]string
		second          string // a filter for the second file
	}{
		{stringType, [2]string{"00501", "10001"}, [2]string{`"00501"`, `"10001"`}, "k > '00501'"},
		{stringType, [2]string{"", "a%2Fb"}, [2]string{`""`, `"a/b"`}, "k = 'a/b'"},
		{stringType, [2]string{"A", "NULL"}, [2]string{`"A"`, "null"}, "k is null"},
		{arrow.PrimitiveTypes.Int8, [2]string{"-128", "7"}, [2]string{"-128", "7"}, "k > 0"},
		{arrow.PrimitiveTypes.Uint32, [2]string{"1", "4000000000"}, [2]string{"1", "4000000000"}, "k > 1"},
		{arrow.FixedWidthTypes.Date32, [2]string{"1969-12-31", "2025-02-03"}, [2]string{`"1969-12-31"`, `"2025-02-03"`}, "k = '2025-02-03'"},
		{arrow.PrimitiveTypes.Float64, [2]string{"10.5", "9.5"}, [2]string{"10.5", "9.5"}, "k < 10"},
		{arrow.FixedWidthTypes.Boolean, [2]string{"false", "true"}, [2]string{"false", "true"}, "k = true"},
	} {
		objects := map[string][]byte{}
		for i, folder := range test.folders {
			objects["k="+folder+"/0"] = fromJSON(fmt.Sprintf(`[{"id":%d,"k":%s}]`, i, test.values[i]), idField, nullable("k", test.stored))
		}
		eachBackend(t, func(t rig) {
			d := t.dataset(&bucket{objects: objects}, "k="+test.folders[0], "k="+test.folders[1])
			r := t.gives(d, fmt.Sprintf("[0,1] [%s,%s]", test.values[0], test.values[1]))
			if !arrow.TypeEqual(r.schema.Field(1).Type, test.stored) || !columntest.Must(d.Schema(t.Context())).Equal(r.schema) {
				t.Errorf("%v: the schema is %v", test.stored, r.schema)
			}
			b, want := &bucket{objects: objects}, "[1] ["+test.values[1]+"]"
			t.gives(t.dataset(b, "k="+test.folders[0], "k="+test.folders[1]), want, where(test.second))
			var split pqgpu.Split
			columntest.Must(0, split.UnmarshalBinary(columntest.Must(columntest.Must(d.Splits(t.Context(), 1<<20, where(test.second)))[0].MarshalBinary())))
			t.gives(columntest.Must(pqgpu.OpenSplit(t.Context(), b, split)), want)
		})
	}
}

func TestKeysThatOnlySomePathsOrFilesHave(t *testing.T) {
	r := rig{T: t, backend: pqgpu.CPU}
	b := &bucket{objects: map[string][]byte{
		"id=5/0": ids(0, 1), "id=6/0": fromJSON(`[{"x":1}]`, nullable("x", int64Type)), "bare": ids(1, 2), "k=__HIVE_DEFAULT_PARTITION__/0": ids(2, 3),
	}}
	r.gives(r.dataset(b, "id=5", "id=6"), "[null,1] [0,6]")
	r.gives(r.dataset(b, "id=5", "bare"), "[0,1]")
	r.gives(r.dataset(b, "id=5", "bare"), "[0]", where("id = 0"))
	r.gives(r.dataset(b, "id=6", "bare"), "[1,null] [6,1]")
	b.objects["id=six/0"] = b.objects["id=6/0"]
	mentions(t, r.try(r.dataset(b, "id=six", "bare")).err, "id=six/0", `"id"`, `"six" is not a value of type int64`)
	r.gives(r.dataset(b, "k=*"), "[2] [null]", where("k is null or k = 'a' or k = 1"), pqgpu.WithDictionaries("k"))
}

func TestAStoredValueWinsOverItsFolder(t *testing.T) {
	file := func(id int, city string) []byte {
		return fromJSON(fmt.Sprintf(`[{"city":%s,"id":%d}]`, city, id), nullable("city", stringType), idField)
	}
	b := &bucket{objects: map[string][]byte{
		"city=New+York/0": file(0, `"New York"`), "city=Oslo/0": file(1, `"Bergen"`), "city=Rome/0": ids(2, 3), "city=null/0": file(3, "null"),
	}}
	eachBackend(t, func(t rig) {
		d := t.dataset(b, ".")
		t.gives(d, `[0,1,2,3] ["NewYork","Bergen","Rome",null]`)
		for filter, want := range map[string]string{
			"city = 'New York'": "[0]", "city = 'Oslo'": "[]", "city in ('Bergen', 'Oslo', 'Rome')": "[1,2]", "city is null": "[3]",
		} {
			t.gives(d, want, pqgpu.WithColumns("id"), where(filter))
		}
	})
}

func TestFolderNamesThatAreNullOrNotUTF8(t *testing.T) {
	r := rig{T: t, backend: pqgpu.CPU}
	d := r.dataset(&bucket{objects: map[string][]byte{"n=7/s=%E9t%C3%A9/0": ids(0, 1), "n=NULL/s=\xe9/0": ids(1, 2)}}, ".")
	r.gives(d, `[0,1] [7,null] ["%E9té","%E9"]`)
	r.gives(d, "[1]", pqgpu.WithColumns("id"), where("n is null"))
}

func TestAKeyOfStringsComparesAsTheTypeThatItsFoldersSpell(t *testing.T) {
	r := rig{T: t, backend: pqgpu.CPU}
	b := &bucket{objects: map[string][]byte{
		"day=2024-03-01/at=2024-03-01 09%3A00%3A00/x=9.5/ok=true/s=a/0":    ids(0, 1),
		"day=2024-3-2/at=9999-12-31T00%3A00%3A00Z/x=1.0E10/ok=False/s=1/0": ids(1, 2),
		"day=NULL/0": ids(2, 3),
	}}
	d := r.dataset(b, ".")
	for filter, want := range map[string]string{
		"day >= date '2024-03-02'": "[1]", "not day > date '2030-01-01'": "[0,1]", "at < timestamp '2024-03-01 10:00+00:30'": "[0]",
		"x > 10": "[1]", "x in (9.50, 3)": "[0]", "not ok": "[1]", "x > '10'": "[0]",
	} {
		options := all(pqgpu.WithColumns("id"), where(filter))
		r.gives(d, want, options...)
		var split pqgpu.Split
		columntest.Must(0, split.UnmarshalBinary(columntest.Must(columntest.Must(d.Splits(t.Context(), 1<<20, options...))[0].MarshalBinary())))
		r.gives(columntest.Must(pqgpu.OpenSplit(t.Context(), b, split)), want)
	}
	mentions(t, r.try(d, where("s > 0")).err, `"s"`, "cannot be compared")
}
