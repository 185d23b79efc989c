package pqgpu_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// inFolders returns a file of one row in each folder k=VALUE.
func inFolders(values string) table {
	objects := table{}
	for i, value := range strings.Fields(values) {
		objects[fmt.Sprintf("%d/k=%s/a", i, value)] = ids(i, i+1)
	}
	return objects
}

func TestAKeyIsAnIntegerOnlyIfEveryFolderSpellsItsOwn(t *testing.T) {
	for values, want := range map[string]string{
		"7 -3 0": "[7,-3,0]", "007 7": `["007","7"]`, "+7": `["+7"]`, "-0": `["-0"]`, "9223372036854775808": `["9223372036854775808"]`,
		"7 NULL": "[7,null]", "03 NULL": `["03",null]`, "2024-03-01 NULL": `["2024-03-01",null]`, "ok NULL __HIVE_DEFAULT_PARTITION__": `["ok","NULL",null]`,
	} {
		onCPU(t).givesEverywhere(inFolders(values), want, pqgpu.WithColumns("k"))
	}
	if got := onCPU(t).givesEverywhere(inFolders("03 11 NULL"), `[0] ["03"]`, where("k = 3")); got.stats.FilesSkipped != 2 {
		t.Errorf("%d files were skipped", got.stats.FilesSkipped)
	}
}

func TestFilesThatDescribeTheDataAreLeftOut(t *testing.T) {
	r, objects := onCPU(t), table{"t/data/train.parquet": ids(0, 1), "t/manifest_0000_part_00": ids(1, 2), "t/readme.parquet": ids(2, 3), "t/x_manifest": ids(3, 4)}
	for name := range strings.FieldsSeq(`README.md README LICENSE-MIT data/LICENSE.txt dataset_info.json state.json croissant.json card.png load.py
		manifest unload_manifest 0a1b-manifest.csv manifest-summary.json manifest-files.md5 export_info_x.json schema.sql CITATION.cff
		README_zh README.en DATASET_CARD.txt LICENSE-2.0 LICENSE.APACHE LICENSE-CC-BY-4.0 manifest.jsonl authors`) {
		objects["t/"+name] = []byte("text")
	}
	for _, store := range bothStores(objects) {
		r.givesOrRefuses(store, "t", "[0,1,2,3]")
	}
	for name := range strings.FieldsSeq("train.csv train.json part-0.jsonl a.orc notes.txt 000000_0 customer_info.json flight_manifests_2024.json license_plates.csv") {
		err := r.try(r.dataset(&bucket{objects: table{"t/a.parquet": ids(0, 1), "t/" + name: []byte("a,b\n1,2\n3,4\n5,6")}}, "t")).err
		mentions(t, err, name, "CSV", "glob such as t/**/*.parquet")
	}
}

func TestInt96BesideInstantsKeepsEveryValueOrIsAnError(t *testing.T) {
	lastDay := dayOf("9999-12-31")
	beside := func(unit arrow.TimeUnit, day, nanos int64) table {
		return table{
			"a": testfile.Column(testfile.Required("at", types.Int96), testfile.PlainPage(int96(day, nanos))).Bytes(),
			"b": fromJSON(`[{"at":"1970-01-02T00:00:00Z"}]`, nullable("at", &arrow.TimestampType{Unit: unit, TimeZone: "UTC"})),
		}
	}
	eachBackend(t, func(t rig) {
		t.givesEverywhere(beside(arrow.Microsecond, lastDay, 1000), `["9999-12-31T00:00:00.000001Z","1970-01-02T00:00:00Z"]`)
		t.givesEverywhere(beside(arrow.Millisecond, 0, 1000), `["1970-01-01T00:00:00.000001Z"]`, pqgpu.WithColumns("at"), where("at < '1970-01-02'"))
		t.givesEverywhere(beside(arrow.Nanosecond, 0, 1), `["1970-01-01T00:00:00.000000001Z","1970-01-02T00:00:00Z"]`)
		finer := beside(arrow.Microsecond, 0, 1001)
		if err := t.try(t.dataset(&bucket{objects: finer}, ".")).err; as[*pqgpu.LimitError](t, err).Option != limit.WithInt96Unit {
			t.Error(err)
		}
		t.givesEverywhere(finer, `["1970-01-01T00:00:00.000001Z","1970-01-02T00:00:00Z"]`, pqgpu.WithColumnInt96Unit("at", arrow.Microsecond))
	})
}

func TestAnIntegerGetsTheDatasetsUnitWhicheverFilesAreLeft(t *testing.T) {
	d := onCPU(t).dataset(&bucket{objects: table{
		"k=1/a": testfile.Column(testfile.Required("at", types.Int96), testfile.PlainPage(int96(0, 1000))).Bytes(),
		"k=2/a": fromJSON(`[{"at":1}]`, nullable("at", arrow.FixedWidthTypes.Timestamp_us)),
		"k=3/a": fromJSON(`[{"at":0}]`, nullable("at", arrow.FixedWidthTypes.Timestamp_ms)),
	}}, ".")
	for _, options := range [][]pqgpu.ReadOption{{where("k < 3")}, {where("k = 1")}, {where("k = 2")}, {where("k = 1"), pqgpu.WithColumns("at")}} {
		for row, err := range pqgpu.Rows[struct{ At int64 }](t.Context(), d, options...) {
			if err != nil || row.At != 1 {
				t.Errorf("got %d, %v", row.At, err)
			}
		}
	}
}

func TestIntegersBesideFloatsMustEachFitExactly(t *testing.T) {
	eachBackend(t, func(t rig) {
		d, _ := t.twoFiles(int64Type, arrow.PrimitiveTypes.Float32, `"-9007199254740992"`, "0.5")
		if got := t.read(d, where("x < 0")).json(); got != "[-9007199254740992]" {
			t.Error(got)
		}
		d, _ = t.twoFiles(int64Type, arrow.PrimitiveTypes.Float64, `"9007199254740993"`, "0.5")
		mentions(t, t.try(d).err, "read 1:", "int64", "float64")
	})
}

func TestAFileOfNoRowsMayHaveAnyTypes(t *testing.T) {
	r := onCPU(t)
	objects := table{"k=0/a": fromJSON("[]", nullable("ID", stringType), nullable("more", int32Type)), "k=0/b": fromJSON("[]", nullable("id", arrow.ListOf(stringType))), "k=1/a": ids(0, 1)}
	if got := r.givesEverywhere(objects, "[0] [null] [1]"); got.schema.Field(0).Nullable || got.schema.Field(0).Type.ID() != arrow.INT64 {
		t.Error(got.schema)
	}
	r.givesEverywhere(objects, "[0]", pqgpu.WithColumns("id"), where("id = 0"))
	r.givesEverywhere(objects, "[0]", schemaOf(idField))
	r.read(r.dataset(&bucket{objects: objects}, "."), where("k = 0 and id > 0"))
	r.read(r.dataset(&bucket{objects: objects}, "k=0"))
	objects = table{"k=0/a": fromJSON("[]", nullable("k", arrow.PrimitiveTypes.Float64)), "k=1/a": ids(0, 1)}
	if got := r.givesEverywhere(objects, "[0] [1]"); got.schema.Field(1).Type.ID() != arrow.INT64 {
		t.Error(got.schema)
	}
}

func TestQuotedPartsOfAPathAreFieldsOfStructs(t *testing.T) {
	data := fromJSON(`[{"id":1,"s":{"a":1,"b.c":1},"s.a":2},{"id":2,"s":{"a":2},"s.a":1}]`,
		idField, nullable("s", arrow.StructOf(nullable("a", int64Type), nullable("b.c", int64Type))), nullable("s.a", int64Type))
	r := onCPU(t)
	for filter, want := range map[string]string{`"s"."a" = 1`: "[1]", "1 = s.`a`": "[1]", `"s.a" = 1`: "[2]", "s.a = 1": "[2]", `s."b.c" between 0 and 1`: "[1]"} {
		r.givesEverywhere(table{"only": data}, want, pqgpu.WithColumns("id"), where(filter))
	}
	mentions(t, r.try(open(t, data), where(`"s"."b"."c" = 1`)).err, `no field "b"`)
	type row struct{ S struct{ A int } }
	givesRows(r, open(t, data), all(row{struct{ A int }{1}}), pqgpu.WithLimit(1))
}
