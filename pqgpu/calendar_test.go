package pqgpu_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testenv"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func dayOf(date string) int64 { return columntest.Must(time.Parse(time.DateOnly, date)).Unix() / 86400 }

// fromSpark returns a file with Spark's keys, given as key=value, in which a date, a timestamp and
// an INT96 are all stored as one day.
func fromSpark(keys, date string) []byte {
	day, plain := dayOf(date), testfile.Plain(int32(dayOf(date)))
	file := testfile.File{
		Schema: all(testfile.Required("date", types.Int32).Logical(6, nil), testfile.Required("int96", types.Int96),
			testfile.Required("at", types.Int64).Logical(8, testfile.Struct{1: true, 2: testfile.Struct{2: testfile.Struct{}}})),
		RowGroups: all(testfile.RowGroup{
			{Pages: all(testfile.PlainPage(int32(day))), Edit: func(meta testfile.Struct) { meta[12] = testfile.Struct{1: string(plain), 2: string(plain)} }},
			{Pages: all(testfile.PlainPage(int96(day, 0)))},
			{Pages: all(testfile.PlainPage(day * 86400e6))},
		}),
		Metadata: map[string]string{}, CreatedBy: "parquet-mr version 1.10.1",
	}
	for pair := range strings.FieldsSeq(keys) {
		key, value, _ := strings.Cut(pair, "=")
		file.Metadata["org.apache.spark."+key] = value
	}
	return file.Bytes()
}

func TestSparksLegacyCalendarGivesTheDaysWrittenOrAnError(t *testing.T) {
	const stored, written, refused = "1200-06-08", "1200-06-01", ""
	eachBackend(t, func(t rig) {
		for _, c := range []struct {
			keys, day string
			want      [3]string
		}{
			{"version=3.5.1 legacyDateTime legacyINT96 timeZone=UTC", stored, [3]string{written, written, written}},
			{"version=3.5.1 legacyDateTime timeZone=Europe/Paris", stored, [3]string{written, stored, refused}},
			{"version=3.0.3", stored, [3]string{stored, refused, stored}},
			{"version=2.4.8", "1899-12-31", [3]string{"1899-12-31", refused, refused}},
			{"sql.parquet.row.metadata", stored, [3]string{written, refused, refused}},
			{"version=2.4.8", "1900-01-01", [3]string{"1900-01-01", "1900-01-01", "1900-01-01"}},
			{"version=4.0.0 timeZone=UTC", stored, [3]string{stored, stored, stored}},
		} {
			f := open(t, fromSpark(c.keys, c.day))
			for i, field := range f.Schema().Fields() {
				options := all(pqgpu.WithColumns(field.Name), pqgpu.WithInt96Unit(arrow.Microsecond))
				if got := t.try(f, options...); c.want[i] == refused {
					mentions(t, as[*pqgpu.LimitError](t, got.err), field.Name, "calendar", "WithoutCalendarRebase")
				} else if got.err != nil || !strings.Contains(got.json(), c.want[i]) {
					t.Errorf("%s, %s: got %s, %v, want %s", c.keys, field.Name, got.json(), got.err, c.want[i])
				}
				if got := t.read(f, append(options, pqgpu.WithoutCalendarRebase())...).json(); !strings.Contains(got, c.day) {
					t.Errorf("%s, %s as stored: got %s", c.keys, field.Name, got)
				}
			}
		}
	})
}

func TestEachFileOfADatasetHasItsOwnCalendarInFiltersAndSplits(t *testing.T) {
	b := &bucket{objects: map[string][]byte{"new": fromSpark("version=3.5.1", "1200-06-08"), "old": fromSpark("version=2.4.8", "1200-06-08")}}
	eachBackend(t, func(t rig) {
		d, date := t.dataset(b, "."), pqgpu.WithColumns("date")
		t.gives(d, `["1200-06-08","1200-06-01"]`, date)
		t.gives(d, `["1200-06-01"]`, date, where("date < '1200-06-05'"))
		data := columntest.Must(columntest.Must(d.Splits(t.Context(), 1<<20, date, pqgpu.WithoutCalendarRebase()))[0].MarshalBinary())
		var split pqgpu.Split
		columntest.Must(0, split.UnmarshalBinary(data))
		t.gives(columntest.Must(pqgpu.OpenSplit(t.Context(), b, split)), `["1200-06-08","1200-06-08"]`)
	})
}

func TestAGeometryKeepsItsCRS(t *testing.T) {
	r, b := rig{T: t, backend: pqgpu.CPU}, &bucket{objects: map[string][]byte{}}
	for name, want := range map[string]string{
		"default": `{"crs":"OGC:CRS84","crs_type":"authority_code"}`, "geography": `"edges":"spherical"`,
		"srid": `{"crs":"5070","crs_type":"srid"}`, "projjson": `"name":"NAD83 / Conus Albers"`, "arbitrary-value": `{"crs":{"$schema"`,
	} {
		b.objects[name] = columntest.Must(os.ReadFile(testenv.Shared(t, "corpus", "parquet-testing", "geospatial", "crs-"+name+".parquet")))
		got := r.read(open(t, b.objects[name]))
		md := got.schema.Field(1).Metadata.ToMap()
		if _, ok := got.records[0].Column(1).(*array.Binary); !ok || md[ipc.ExtensionTypeKeyName] != "geoarrow.wkb" || !strings.Contains(md[ipc.ExtensionMetadataKeyName], want) {
			t.Errorf("%s: got %v", name, got.schema.Field(1))
		}
	}
	r.read(r.dataset(b, "projjson", "arbitrary-value"))
	mentions(t, r.try(r.dataset(b, "default", "srid")).err, "CRS in default", "in srid")
}
