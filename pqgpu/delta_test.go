package pqgpu_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

type object = testfile.Object

// table is the objects of a store that has a Delta table in t/.
type table map[string][]byte

var (
	plainProtocol = testfile.Protocol("deletionVectors", "columnMapping", "typeWidening")
	column        = testfile.TableField
	onlyIDs       = testfile.TableMetadata("none", nil, column("id", "long", 1))
)

func (t table) commit(version int, actions ...object) table {
	t["t/"+testfile.LogName(version, "json")] = testfile.Commit(actions...)
	return t
}

// add stores a file, and returns the action that adds it, with more of its fields.
func (t table) add(path string, data []byte, more ...object) object {
	t["t/"+path] = data
	add := object{"path": (&url.URL{Path: path}).EscapedPath(), "size": len(data)}
	for _, fields := range more {
		maps.Copy(add, fields)
	}
	return object{"add": add}
}

func removal(add object) object { return object{"remove": add["add"]} }

func partition(key string, value any) object { return object{"partitionValues": object{key: value}} }

func inline(positions ...uint64) object {
	vector := testfile.DeletionVector(positions...)
	return object{"deletionVector": object{"storageType": "i", "pathOrInlineDv": testfile.Z85(vector), "sizeInBytes": len(vector), "cardinality": len(positions)}}
}

func onCPU(t *testing.T) rig { return rig{T: t, backend: pqgpu.CPU} }

// checkpoint returns some actions as Parquet.
func checkpoint(actions ...object) []byte {
	texts, pairs := arrow.ListOf(stringType), arrow.MapOf(stringType, stringType)
	vector := arrow.StructOf(nullable("storageType", stringType), nullable("pathOrInlineDv", stringType), nullable("offset", int32Type),
		nullable("sizeInBytes", int32Type), nullable("cardinality", int64Type))
	bounds := arrow.StructOf(nullable("id", int64Type))
	file := arrow.StructOf(nullable("path", stringType), nullable("size", int64Type), nullable("partitionValues", pairs), nullable("deletionVector", vector),
		nullable("stats", stringType), nullable("stats_parsed", arrow.StructOf(nullable("minValues", bounds), nullable("maxValues", bounds))))
	var rows []string
	for _, action := range actions {
		for kind, fields := range action {
			fields := maps.Clone(fields.(object))
			for _, name := range all("partitionValues", "configuration") {
				if values, ok := fields[name].(object); ok {
					var entries []object
					for key, value := range values {
						entries = append(entries, object{"key": key, "value": value})
					}
					fields[name] = entries
				}
			}
			rows = append(rows, string(testfile.Commit(object{kind: fields})))
		}
	}
	return fromJSON("["+strings.Join(rows, ",")+"]", nullable("add", file), nullable("remove", file),
		nullable("protocol", arrow.StructOf(nullable("minReaderVersion", int32Type), nullable("readerFeatures", texts))),
		nullable("metaData", arrow.StructOf(nullable("schemaString", stringType), nullable("partitionColumns", texts), nullable("configuration", pairs))),
		nullable("sidecar", arrow.StructOf(nullable("path", stringType), nullable("sizeInBytes", int64Type))))
}

func TestALogsLastWordOnEachFileStands(t *testing.T) {
	files := table{}
	a, b, c := files.add("a b%.parquet", ids(0, 2)), files.add("x/b.parquet", ids(2, 4)), files.add("x/c.parquet", ids(4, 5))
	lessB, leastB := files.add("x/b.parquet", ids(2, 4), inline(0)), files.add("x/b.parquet", ids(2, 4), inline(0, 1))
	start := func(actions ...object) []object { return append(all(plainProtocol, onlyIDs), actions...) }
	name, commit, sidecar := testfile.LogName, testfile.Commit, checkpoint(a, lessB)
	const uuid = "0a1b2c3d-0000-4000-8000-000000000000"
	toSidecar := object{"sidecar": object{"path": "s.parquet", "sizeInBytes": len(sidecar)}}
	compacted := func(first, last int) string { return name(first, fmt.Sprintf("%020d.compacted.json", last)) }
	type log = map[string][]byte
	for title, test := range map[string]struct {
		log  log
		want string // rows, or words of the error
	}{
		"appended to":       {log{name(0, "json"): commit(start(a, object{"commitInfo": object{}})...), name(1, "json"): commit(b), name(1, "crc"): {1}}, "[0,1,2,3]"},
		"removed":           {log{name(0, "json"): commit(start(a, b)...), name(1, "json"): commit(removal(b))}, "[0,1]"},
		"restored":          {log{name(0, "json"): commit(start(a, b)...), name(1, "json"): commit(removal(b)), name(2, "json"): commit(b)}, "[0,1,2,3]"},
		"added twice":       {log{name(0, "json"): commit(start(a)...), name(1, "json"): commit(a)}, "[0,1]"},
		"a vector":          {log{name(0, "json"): commit(start(a, b)...), name(1, "json"): commit(lessB, removal(b))}, "[0,1,3]"},
		"a second vector":   {log{name(0, "json"): commit(start(a, lessB)...), name(1, "json"): commit(removal(lessB), leastB)}, "[0,1]"},
		"a vector undone":   {log{name(0, "json"): commit(start(lessB)...), name(1, "json"): commit(b, removal(lessB))}, "[2,3]"},
		"a checkpoint":      {log{name(5, "checkpoint.parquet"): checkpoint(start(a, lessB, removal(b))...), name(6, "json"): commit(c, removal(a))}, "[3,4]"},
		"a failed one":      {log{name(0, "json"): commit(start(a)...), name(0, "checkpoint.parquet"): {}}, "[0,1]"},
		"a JSON one":        {log{name(3, "checkpoint."+uuid+".json"): commit(start(c, toSidecar)...), "_delta_log/_sidecars/s.parquet": sidecar}, "[0,1,3,4]"},
		"one with sidecars": {log{name(3, "checkpoint."+uuid+".parquet"): checkpoint(start(toSidecar)...), "_delta_log/_sidecars/s.parquet": sidecar}, "[0,1,3]"},
		"one in parts": {log{
			name(1, "checkpoint.0000000001.0000000002.parquet"): checkpoint(a), name(1, "checkpoint.0000000002.0000000002.parquet"): checkpoint(start(b)...),
			name(2, "json"): commit(c), name(2, "checkpoint.0000000001.0000000002.parquet"): checkpoint(start(a)...),
		}, "[0,1,2,3,4]"},
		"compacted": {log{
			name(0, "json"): commit(start(a)...), compacted(1, 3): commit(b, removal(a)), compacted(3, 4): commit(removal(a), c), name(5, "json"): commit(lessB, removal(b)),
		}, "[3,4]"},
		"staged commits": {log{name(0, "json"): commit(start(a)...), "_delta_log/_staged_commits/" + filepath.Base(name(1, "json")): commit(b)}, "[0,1]"},

		"a gap":             {log{name(0, "json"): commit(start(a)...), name(2, "json"): commit(b)}, "version 1 is missing"},
		"no start":          {log{name(1, "json"): commit(start(a)...)}, "version 0 is missing"},
		"no commit":         {log{"_delta_log/.tmp": {1}}, "no commit"},
		"no schema":         {log{name(0, "json"): commit(plainProtocol, a)}, "no metaData"},
		"a commit cut":      {log{name(0, "json"): commit(start(a)...), name(1, "json"): commit(b)[:20]}, "1.json cannot be read"},
		"a commit emptied":  {log{name(0, "json"): commit(start(a)...), name(1, "json"): {}}, "1.json cannot be read"},
		"a missing sidecar": {log{name(3, "checkpoint."+uuid+".json"): commit(start(toSidecar)...)}, "s.parquet cannot be read"},
		"a new feature":     {log{name(0, "json"): commit(start(a)...), name(1, "json"): commit(testfile.Protocol("teleport"))}, `"teleport"`},
		"a catalogue":       {log{name(0, "json"): commit(testfile.Protocol("catalogManaged"), onlyIDs)}, `"catalogManaged"`},
		"a new version":     {log{name(0, "json"): commit(object{"protocol": object{"minReaderVersion": 4}}, onlyIDs)}, "reader version 4"},
		"another store":     {log{name(0, "json"): commit(start(object{"add": object{"path": "s3://other/d.parquet", "size": 9}})...)}, "s3://other/d.parquet"},
	} {
		objects := maps.Clone(files)
		for name, data := range test.log {
			objects["t/"+name] = data
		}
		onCPU(t).run(title, func(t rig) {
			for _, store := range everyStore(t, objects) {
				for _, path := range all("t", "t/", ".", "t*") {
					t.givesOrRefuses(store, path, test.want, "t/ is a Delta table")
				}
				t.givesOrRefuses(store, "t/**/*.parquet", "[0,1,2,3,4]")
			}
		})
	}
}

// everyStore returns some objects as bothStores does, and in the working directory.
func everyStore(t rig, objects map[string][]byte) []pqgpu.Store {
	t.Chdir(t.TempDir())
	for name, data := range objects {
		columntest.Must(0, errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, data, 0o600)))
	}
	return append(bothStores(objects), pqgpu.LocalStore())
}

func TestEarlierVersionsAndAnEmptyTable(t *testing.T) {
	r, files := onCPU(t), table{}
	a, b := files.add("a", ids(0, 1)), files.add("b", ids(1, 2))
	files.commit(0, plainProtocol, onlyIDs).commit(1, a).commit(2, b).commit(3, removal(a), removal(b))
	files["t/"+testfile.LogName(2, "checkpoint.parquet")] = checkpoint(plainProtocol, onlyIDs, a, b)
	at := func(path string, version int64) (*pqgpu.Dataset, error) {
		return pqgpu.OpenDataset(t.Context(), &bucket{objects: files}, all(path), pqgpu.WithTableVersion(version))
	}
	for version, want := range all(0, 1, 2, 0) {
		d := columntest.Must(at("t", int64(version)))
		if got := r.read(d); got.numRows() != want || got.schema.Field(0).Name != "id" || len(columntest.Must(d.Splits(t.Context(), 1))) != want {
			t.Errorf("version %d has %d rows of %v", version, got.numRows(), got.schema)
		}
	}
	delete(files, "t/"+testfile.LogName(0, "json"))
	for version, words := range map[int64]string{1: "version 1 cannot be read", 4: "its latest is 3", -1: "count from 0"} {
		_, err := at("t", version)
		mentions(t, err, words)
	}
	_, err := at("t/a", 2)
	mentions(t, err, "no path is the folder of a Delta table")
	_, err = pqgpu.OpenFiles(t.Context(), &bucket{}, nil, pqgpu.WithTableVersion(0))
	mentions(t, err, "Delta table")
}

func TestAMissingOrReplacedLiveFileIsAnError(t *testing.T) {
	r, files := onCPU(t), table{}
	files.commit(0, plainProtocol, onlyIDs, files.add("a", ids(0, 1)), files.add("b", ids(1, 2)))
	files["t/b"] = ids(1, 9)
	mentions(t, r.try(r.dataset(&bucket{objects: files}, "t")).err, "t/b", "Delta table's log")
	delete(files, "t/b")
	err := r.try(r.dataset(bothStores(files)[1], "t"), pqgpu.WithColumns()).err
	if mentions(t, err, "t/b", "Delta table", "missing"); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
}

func TestPartitionValuesAreTheLogsInTheSchemasTypes(t *testing.T) {
	eachBackend(t, func(t rig) {
		for _, test := range []struct{ kind, text, want, filter string }{
			{"string", "007", `"007"`, "k = '007'"}, {"string", "NULL", `"NULL"`, "k is not null"}, {"string", "2021", `"2021"`, "k = 2021"},
			{"byte", "-7", "-7", "k < 0"}, {"boolean", "true", "true", "k"}, {"double", "1.0E10", "10000000000", "k > 1e9"},
			{"decimal(5,2)", "1.50", `"1.5"`, "k = 1.5"}, {"date", "2024-03-01", `"2024-03-01"`, "k = '2024-03-01'"},
			{"timestamp", "2024-03-01 10:00:00", `"2024-03-01T10:00:00Z"`, "k >= '2024-03-01 09:00'"},
			{"timestamp", "2024-03-01T10:00:00.000001Z", `"2024-03-01T10:00:00.000001Z"`, "k > '2024-03-01 10:00'"},
			{"binary", "\x01a", `"AWE="`, "k = x'0161'"}, {"binary", `\u0001\u00FF`, `"Af8="`, "k = x'01ff'"},
		} {
			files, stored := table{}, fromJSON(`[{"id":0,"k":5}]`, idField, nullable("k", int64Type))
			files.commit(0, plainProtocol, testfile.TableMetadata("none", all("k"), column("k", test.kind, 1), column("id", "long", 2)),
				files.add("Qx/a", stored, partition("k", test.text)), files.add("k=1/b", ids(1, 2), partition("k", "")), files.add("r7/c", ids(2, 3), partition("k", nil)))
			t.givesEverywhere(files, "["+test.want+",null,null] [0,1,2]")
			if got := t.givesEverywhere(files, "["+test.want+"] [0]", where(test.filter)); got.stats.FilesSkipped != 2 {
				t.Errorf("%s skips %d files", test.filter, got.stats.FilesSkipped)
			}
		}
	})
}

func TestAPartitionsFolderGivesItsPartWhereverTheFilesLie(t *testing.T) {
	r, files := onCPU(t), table{}
	in := func(y, m any) object { return object{"partitionValues": object{"y": y, "m": m}} }
	gone := files.add("y=c/m=1/f", ids(9, 10), in("c", "1"))
	files.commit(0, plainProtocol, testfile.TableMetadata("none", all("y", "m"), column("id", "long", 1), column("y", "string", 2), column("m", "integer", 3)),
		files.add("Qx/f", ids(0, 1), in("a b", "3")), files.add("y=a%20b/m=03/f", ids(1, 3), in("a b", "3"), inline(1)),
		files.add("y=a%20b/m=4/f", ids(3, 4), in("a b", "4")), files.add("zz/f", ids(4, 5), in(nil, "4")), gone).commit(1, removal(gone))
	files["t/export/f"] = ids(7, 8)
	for _, store := range everyStore(r, files) {
		for path, want := range map[string]string{
			"t/y=a%20b": "[0,1,3]", "t/y=a%20b/m=03/": "[0,1]", "t/y=*/m=4": "[3,4]", "t/y=__HIVE_DEFAULT_PARTITION__": "[4]", "t/Qx": "[0]", "t/*/m=4": "[3,4]",
			"t/y=d": "does not exist", "t/export": "none of the files in t/export/",
		} {
			r.givesOrRefuses(store, path, want)
		}
		if got := r.read(r.dataset(store, "t/y=c")); got.numRows() != 0 || got.schema.NumFields() != 3 {
			t.Errorf("an emptied partition has %d rows of %v", got.numRows(), got.schema)
		}
	}
	columntest.Must(0, os.Symlink("t/y=a%20b/m=03", "link"))
	r.givesOrRefuses(pqgpu.LocalStore(), "link", "[0,1]")
	columntest.Must(0, errors.Join(os.Mkdir("links", 0o700), os.Symlink("../link", "links/part"), os.WriteFile("link/dead.parquet", ids(7, 8), 0o600)))
	for _, path := range all("links", "li*s", "links/**") {
		r.givesOrRefuses(pqgpu.LocalStore(), path, "[0,1]")
	}
	t.Chdir("t/y=a%20b")
	r.givesOrRefuses(pqgpu.LocalStore(), "m=4", "[3]")
}

func TestAllBelowATablesFolderIsTheTable(t *testing.T) {
	r, files := onCPU(t), table{}
	old := files.add("a.parquet", ids(0, 2))
	files.commit(0, plainProtocol, onlyIDs, old).commit(1, removal(old), files.add("b.parquet", ids(1, 2)))
	for _, store := range everyStore(r, files) {
		for _, path := range all("t/**", "*/**", "**") {
			r.givesOrRefuses(store, path, "[1]")
		}
	}
}

func TestColumnMappingAtAnyDepth(t *testing.T) {
	point := testfile.TableStruct(column("x", "long", 5), column("old", "string", 9))
	fields := all(column("key", "long", 1), column("note", "string", 8), column("part", "string", 7),
		column("list", object{"type": "array", "elementType": point}, 3), column("map", object{"type": "map", "keyType": "string", "valueType": point}, 4))
	eachBackend(t, func(t rig) {
		for mode, field := range map[string]func(id int, t arrow.DataType) arrow.Field{
			"name": func(id int, t arrow.DataType) arrow.Field { return withID(10-id, fmt.Sprint("col-", id), t) },
			"id":   func(id int, t arrow.DataType) arrow.Field { return withID(id, fmt.Sprint("col-", 10-id), t) },
		} {
			n := func(id int) string { return field(id, nil).Name }
			stored := arrow.StructOf(nullable("old", stringType), field(5, int64Type))
			element := fmt.Sprintf(`{"old":"dropped",%q:2}`, n(5))
			data := fromJSON(fmt.Sprintf(`[{%q:1,"note":"dropped",%q:[%s],%q:[{"key":"k","value":%[3]s}]}]`, n(1), n(3), element, n(4)),
				field(1, int64Type), nullable("note", stringType), field(3, arrow.ListOf(stored)), field(4, arrow.MapOf(stringType, stored)))
			files := table{}
			files.commit(0, plainProtocol, testfile.TableMetadata(mode, all("part"), fields...), files.add("a", data, partition("col-7", "p")))
			t.givesEverywhere(files, `[1] [null] ["p"] [[{"old":null,"x":2}]] [[{"key":"k","value":{"old":null,"x":2}}]]`)
			t.givesEverywhere(files, `[[{"x":2}]]`, pqgpu.WithColumns("list.x"), where("key = 1 and part = 'p' and note is null"))
			t.givesEverywhere(files, `[1] [null]`, schemaOf(nullable("KEY", int64Type), nullable("note", stringType)), pqgpu.WithCaseInsensitiveNames())
			if files.commit(1, files.add("b", ids(0, 1))); mode == "id" {
				mentions(t, t.try(t.dataset(&bucket{objects: files}, "t")).err, "t/b", "field ids")
			}
		}
	})
}

func TestOlderFilesWidenToTheTablesTypes(t *testing.T) {
	p := arrow.PrimitiveTypes
	eachBackend(t, func(t rig) {
		for _, test := range []struct {
			stored                arrow.DataType
			from, to, value, want string
		}{
			{p.Int8, "byte", "long", "-5", "-5"}, {p.Int32, "integer", "double", "7", "7"}, {p.Float32, "float", "double", "0.5", "0.5"},
			{p.Int64, "long", "decimal(22,2)", "-3", `"-3"`}, {decimalOf(5, 2), "decimal(5,2)", "decimal(38,30)", `"-1.25"`, `"-1.25"`},
			{p.Date32, "date", "timestamp_ntz", `"2024-03-01"`, `"2024-03-01T00:00:00"`},
			{timestampIn(arrow.Millisecond), "timestamp", "timestamp", "1000", `"1970-01-01T00:00:01Z"`}, {arrow.BinaryTypes.Binary, "string", "string", `"YQ=="`, `"a"`},
			{p.Int64, "long", "integer", "1", ""},
			{p.Uint8, "byte", "byte", "127", "127"}, {p.Uint64, "long", "long", "5", "5"},
			{timestampIn(arrow.Nanosecond), "timestamp", "timestamp", "-1000", `"1969-12-31T23:59:59.999999Z"`},
		} {
			files, field := table{}, column("x", test.to, 1)
			field["metadata"] = object{"delta.typeChanges": all(object{"fromType": test.from, "toType": test.to})}
			files.commit(0, plainProtocol, testfile.TableMetadata("none", nil, field), files.add("a", fromJSON(`[{"X":`+test.value+`}]`, nullable("X", test.stored))))
			if test.want == "" {
				t.givesOrRefuses(&bucket{objects: files}, "t", `from "long" to "integer"`)
			} else {
				t.givesEverywhere(files, "["+test.want+"]")
			}
		}
	})
}

func TestAConvertedFilesValuesMustFitTheTablesTypes(t *testing.T) {
	eachBackend(t, func(t rig) {
		for kind, stored := range map[string]arrow.DataType{"short": arrow.PrimitiveTypes.Uint16, "timestamp": timestampIn(arrow.Nanosecond)} {
			files := table{}
			files.commit(0, plainProtocol, testfile.TableMetadata("none", nil, column("x", kind, 1)), files.add("a", fromJSON(`[{"x":32768}]`, nullable("x", stored))))
			if err := t.try(t.dataset(&bucket{objects: files}, "t")).err; as[*pqgpu.CorruptError](t, err).Code != pages.ValueOutOfRange {
				t.Error(err)
			}
		}
		files := table{}
		files.commit(0, plainProtocol, testfile.TableMetadata("none", nil, column("x", "timestamp", 1)),
			files.add("a", fromJSON(`[{"x":1000000000}]`, nullable("x", timestampIn(arrow.Nanosecond)))))
		t.givesEverywhere(files, `["1970-01-01T00:00:01Z"]`, where("x = '1970-01-01 00:00:01'"))
	})
}

func TestDeletionVectorsInlineAndInFiles(t *testing.T) {
	const rows = 150_000
	var many []uint64
	var kept []string
	for row := range uint64(rows) {
		if row%50_000 != 7 {
			many = append(many, row)
		} else {
			kept = append(kept, fmt.Sprint(row))
		}
	}
	first, second, large := testfile.DeletionVector(1), testfile.DeletionVector(many...), ids(0, rows)
	vectors := testfile.AppendVector(testfile.AppendVector(nil, first), second)
	const name = "t/ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin"
	vector := func(storage, place string, offset, size, count int) object {
		return object{"deletionVector": object{"storageType": storage, "pathOrInlineDv": place, "offset": offset, "sizeInBytes": size, "cardinality": count}}
	}
	with := func(data []byte, vector object) table {
		files := table{name: slices.Clone(vectors)}
		return files.commit(0, plainProtocol, onlyIDs, files.add("a", data, vector))
	}
	relative := vector("u", "ab^-aqEH.-t@S}K{vb[*k^", 1, len(first), 1)
	eachBackend(t, func(t rig) {
		t.givesEverywhere(with(ids(0, 3), relative), "[0,2]")
		t.givesEverywhere(with(ids(0, 4), relative), "[2] [2]", deleting(0), pqgpu.WithLimit(1), pqgpu.WithRowPositions("at"))
		t.givesEverywhere(with(ids(0, 5), relative), "[3,4]", pqgpu.WithShard(1, 2))
		t.givesEverywhere(with(large, vector("p", "s3://bucket/"+name, 1+8+len(first), len(second), len(many))), "["+strings.Join(kept, ",")+"]")
		// This is the protocol's example, of rows 3, 4, 7, 11, 18 and 29.
		t.givesEverywhere(with(ids(0, 30), vector("i", "wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L", 0, 40, 6)), "[2,5,6,8]", where("id > 1 and id < 9"))
	})
	r, damaged, missing := onCPU(t), with(ids(0, 3), relative), with(ids(0, 3), relative)
	damaged[name][20] ^= 1
	delete(missing, name)
	for words, files := range map[string]table{
		"checksum": damaged, "does not exist": missing, "deletes row 3": with(ids(0, 3), inline(3)),
		"the 2 rows": with(ids(0, 3), vector("u", "ab^-aqEH.-t@S}K{vb[*k^", 1, len(first), 2)), `storage type "q"`: with(ids(0, 3), vector("q", "", 0, 0, 1)),
	} {
		mentions(t, r.try(r.dataset(&bucket{objects: files}, "t")).err, "t/a", "deletion vector", words)
	}
}

func TestAShallowCloneReadsItsSourcesFiles(t *testing.T) {
	r, data := onCPU(t), ids(0, 3)
	stores := everyStore(r, table{"source/a b.parquet": data})
	clone := func(uri string) table {
		files := table{"source/a b.parquet": data}
		return files.commit(0, plainProtocol, onlyIDs, object{"add": object{"path": uri + "/source/a%20b.parquet", "size": len(data), "deletionVector": inline(1)["deletionVector"]}})
	}
	r.givesOrRefuses(&bucket{objects: clone("abfss://box@account.dfs.core.windows.net")}, "t", "[0,2]")
	here := filepath.ToSlash(columntest.Must(os.Getwd()))
	for _, uri := range all("file:"+here, "file://"+here, here, "..") {
		everyStore(r, clone(uri))
		r.givesOrRefuses(stores[2], "t", "[0,2]")
	}
}

func TestAFolderAboveTablesGivesThemAll(t *testing.T) {
	r, first, second := onCPU(t), table{}, table{}
	first.commit(0, plainProtocol, onlyIDs, first.add("a", ids(0, 2), inline(0)))
	second.commit(0, plainProtocol, testfile.TableMetadata("name", all("k"), column("id", "integer", 1), column("k", "string", 2)),
		second.add("a", fromJSON(`[{"col-1":2}]`, nullable("col-1", int32Type)), partition("col-2", "07")))
	objects := map[string][]byte{"run=3/plain": ids(3, 4)}
	for run, files := range all(first, second) {
		for name, data := range files {
			objects[fmt.Sprint("run=", run+1, name[1:])] = data
		}
	}
	r.givesEverywhere(objects, `[1,2,3] [null,"07",null] [1,2,3]`)
	r.givesEverywhere(objects, `[2] ["07"] [2]`, where("run = 2"))
	r.gives(r.dataset(&bucket{objects: objects}, "run=1"), "[1]")
}

func TestAShreddedVariantIsNotReadWithoutItsFields(t *testing.T) {
	binary := arrow.BinaryTypes.Binary
	plain := all(nullable("metadata", binary), nullable("value", binary))
	shredded := arrow.StructOf(append(slices.Clone(plain), nullable("typed_value", arrow.StructOf(nullable("a", int64Type), nullable("b", int64Type))))...)
	r, files, data := onCPU(t), table{}, fromJSON(`[{"v":{"metadata":"AQAA","typed_value":{"a":1}}}]`, nullable("v", shredded))
	files.commit(0, testfile.Protocol("variantType", "variantShredding-preview"), testfile.TableMetadata("none", nil, column("v", "variant", 1)),
		files.add("a", fromJSON(`[{"v":{"metadata":"AQAA","value":"DAE="}}]`, nullable("v", arrow.StructOf(plain...)))))
	a := arrow.StructOf(nullable("a", arrow.StructOf(nullable("typed_value", int64Type))))
	files.commit(1, files.add("b", fromJSON(`[{"v":{"metadata":"AQAA","typed_value":{"a":{"typed_value":2}}}}]`,
		nullable("v", arrow.StructOf(append(slices.Clone(plain), nullable("typed_value", a))...)))))
	r.givesEverywhere(files, `[1,{"a":2}]`)
	r.givesEverywhere(files, `[{"a":2}]`, where("v.a = 2"))
	partly := arrow.StructOf(append(slices.Clone(plain), nullable("typed_value", arrow.StructOf(nullable("b", int64Type))))...)
	for _, got := range all(r.try(open(t, data), schemaOf(nullable("v", arrow.StructOf(plain...)))), r.try(open(t, data), schemaOf(nullable("v", partly)))) {
		if mentions(t, got.err, "typed_value"); as[*pqgpu.UnsupportedError](t, got.err).Column != "v" {
			t.Error(got.err)
		}
	}
	r.read(open(t, data), schemaOf(nullable("v", shredded)))
}
