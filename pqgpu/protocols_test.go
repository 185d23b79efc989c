package pqgpu_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testenv"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func TestTablesThatAreNotFollowedAreRefusedByTheirMarkers(t *testing.T) {
	for _, test := range []struct {
		marker, data string
		paths, words []string
	}{
		{"t/.hoodie/hoodie.properties", "t/2024/03/a.parquet", all("t/2024/03", "t/20*"), all("t/ is a Hudi table", "OpenFiles")},
		{"t/x/.hoodie_partition_metadata", "t/x/a.parquet", all("t/x/"), all("t/x/ is a Hudi table")},
		{"t/metadata/v1715.metadata.json", "t/data/3f/snow_a.parquet", all("t/data", "t/data/3f/", "t/d*"), all("t/ is an Iceberg table", "pqiceberg")},
		{"t/metadata/00002-0a1b.gz.metadata.json", "t/data/k=1/a.parquet", all("t/data/k=1", "t/data/k=*"), all("t/ is an Iceberg table")},
		{"t/_SUCCESS", "t/k=1/delta_0000002_0000002_0000/a.parquet", all("t/k=1"), all("t/k=1/ is a Hive ACID table")},
		{"t/metadata/v1.metadata.json", "t/files/a.parquet", all("t/files"), all("t/ is an Iceberg table")},
		{"t/_SUCCESS", "t/delta_10000001_10000001_0000/a.parquet", nil, all("Hive ACID")},
		{"t/_SUCCESS", "t/base_0000005_v0000012/a.parquet", all("t/base_*"), all("Hive ACID")},
	} {
		r := onCPU(t)
		for _, store := range everyStore(r, table{test.marker: {1}, test.data: ids(0, 1)}) {
			for _, path := range append(test.paths, "t", ".", "t*") {
				_, err := pqgpu.OpenDataset(t.Context(), store, all(path))
				if mentions(t, err, append(test.words, "**/*.parquet", "repeat rows")...); !errors.Is(err, errors.ErrUnsupported) {
					t.Errorf("%s: %v", path, err)
				}
			}
			r.givesOrRefuses(store, "t/**/*.parquet", "[0]")
			r.givesOrRefuses(store, test.data, "[0]")
		}
	}
}

func TestAPartitionOfDuckLakeIsRefusedIfItsTableHasDeletes(t *testing.T) {
	r := onCPU(t)
	for _, store := range everyStore(r, table{"t/k=1/ducklake-1.parquet": ids(0, 1), "t/ducklake-2-delete.parquet": {1}, "u/k=1/ducklake-1.parquet": ids(0, 1)}) {
		r.givesOrRefuses(store, "t/k=1", "t/ is a DuckLake table", "deleted")
		r.givesOrRefuses(store, "t/k=1/*.parquet", "[0]")
		r.givesOrRefuses(store, "u/k=1", "[0]")
	}
}

func TestAPartitionsValueMayLookLikeAnUnfinishedFile(t *testing.T) {
	r := onCPU(t)
	files := table{"t/from=a.parquet.tmp/0.parquet": ids(0, 1), "t/from=b/0.parquet": ids(1, 2), "t/from=b/n=1.parquet.tmp": ids(2, 3)}
	for _, store := range everyStore(r, files) {
		r.givesOrRefuses(store, "t", "[0,1]")
		r.givesOrRefuses(store, "t/*", "[0,1]")
	}
}

func TestFoldersThatOnlyLookLikeTablesRead(t *testing.T) {
	r := onCPU(t)
	objects := table{
		"t/metadata/a.parquet": ids(0, 1), "t/data/0a1b2c3d-0000-4000-8000-000000000000.parquet": ids(1, 2),
		"t/delta_20240101_20240102/a.parquet": ids(2, 3), "t/.copy/_delta_log/x": {1}, "t/metadata/my.metadata.json": {1},
	}
	for _, store := range everyStore(r, objects) {
		r.givesOrRefuses(store, "t", "[1,2,0]")
		r.givesOrRefuses(store, "t/data", "[1]")
	}
}

// The stream is Spark 4.1's own output, which has since been moved. See testdata/spark/generate.py.
func TestASparkStreamGivesWhatItsLogHasCommitted(t *testing.T) {
	r, folder, files := onCPU(t), testenv.Root(t, "testdata", "spark", "stream"), fstest.MapFS{}
	columntest.Must(0, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files["run=1/"+name] = &fstest.MapFile{Data: columntest.Must(os.ReadFile(filepath.Join(folder, name)))}
		}
		return err
	}))
	sorted := func(store pqgpu.Store, path string) (ids []int, err error) {
		d, err := pqgpu.OpenDataset(t.Context(), store, all(path))
		if err != nil {
			return nil, err
		}
		rows, err := rowsOf[struct{ ID, K int }](r, d)
		for _, row := range rows {
			if ids = append(ids, row.ID); row.K != row.ID%2 {
				t.Errorf("%+v", row)
			}
		}
		return slices.Sorted(slices.Values(ids)), err
	}
	for path, rows := range map[string]int{"": 24, "/k=1": 12, "/k=*": 24} {
		for store, root := range map[pqgpu.Store]string{pqgpu.LocalStore(): folder, new(struct{ pqgpu.Store }{pqgpu.FSStore(files)}): "run=1"} {
			if got, err := sorted(store, root+path); err != nil || len(got) != rows || len(slices.Compact(got)) != rows {
				t.Errorf("%s gives %v, %v", root+path, got, err)
			}
		}
	}
	without := func(pattern string) pqgpu.Store {
		fewer := maps.Clone(files)
		for _, name := range columntest.Must(fs.Glob(files, "run=1/"+pattern)) {
			delete(fewer, name)
		}
		return pqgpu.FSStore(fewer)
	}
	if got, err := sorted(without("_spark_metadata/[0-8]"), "run=1"); err != nil || len(got) != 24 {
		t.Errorf("a log that has been cleaned gives %v, %v", got, err)
	}
	for pattern, words := range map[string]string{"_spark_metadata/10": "lacks batch 10", "k=0/*": "not in the folder"} {
		r.givesOrRefuses(without(pattern), "run=1", words, "Spark stream")
	}
}

func TestDatabricksMarkersHideWhatIsUncommittedOrReplaced(t *testing.T) {
	name := func(id int, attempt string) string {
		return fmt.Sprintf("part-00000-tid-%d-%s-c000.snappy.parquet", id, attempt)
	}
	commit := func(added, removed string) []byte {
		return fmt.Appendf(nil, `{"added":[%q],"removed":[%q]}`, added, removed)
	}
	a, b := name(1, "a"), name(2, "b")
	for title, test := range map[string]struct {
		more table
		want string
	}{
		"clean":         {table{"_started_1": {}, "_committed_1": commit(a, ""), "_started_2": {}, "_committed_2": commit(b, ""), "_SUCCESS": {}}, "[1,2]"},
		"vacuumed":      {table{"_committed_vacuum7": []byte(`{"added":[],"removed":["_committed_1"]}`)}, "[1,2]"},
		"uncommitted":   {table{"_started_2": {}}, "[1]"},
		"overwritten":   {table{"_committed_2": commit(b, a)}, "[2]"},
		"a failed task": {table{"_committed_1": commit(a, ""), name(1, "again"): ids(1, 2)}, "[1,2]"},
		"half written":  {table{"_started_2": {}, "_committed_2": {}}, "_committed_2 cannot be read"},
		"half copied":   {table{"_committed_2": fmt.Appendf(nil, `{"added":[%q,"lost"]}`, b)}, "lists lost"},
	} {
		objects := table{"t/k=1/" + a: ids(1, 2), "t/k=1/" + b: ids(2, 3)}
		for name, data := range test.more {
			objects["t/k=1/"+name] = data
		}
		onCPU(t).run(title, func(t rig) {
			for _, store := range everyStore(t, objects) {
				for _, path := range all("t", "t/k=1", "t/k=*") {
					t.givesOrRefuses(store, path, test.want)
				}
			}
		})
	}
}

func TestAFileOfDeletedPositionsAmongTheDataIsRefused(t *testing.T) {
	positions := func(fields ...arrow.Field) []byte { return fromJSON(`[{"file_path":"a","pos":0}]`, fields...) }
	r, plain := onCPU(t), positions(nullable("file_path", stringType), nullable("pos", int64Type))
	duckLake := positions(withID(2147483646, "file_path", stringType), withID(2147483645, "pos", int64Type))
	for name, data := range (table{"ducklake-1-delete.parquet": duckLake, "00-deletes.parquet": plain}) {
		b := &bucket{objects: table{"t/k=1/a": ids(0, 1), "t/" + name: data}}
		for _, path := range all("t", "t/**") {
			r.givesOrRefuses(b, path, name, "deleted", "OpenFiles")
		}
		r.read(r.dataset(b, "t/"+name))
	}
	iceberg := positions(withID(2147483546, "file_path", stringType), withID(2147483545, "pos", int64Type))
	mentions(t, r.try(r.dataset(&bucket{objects: table{"a": ids(0, 1), "b": iceberg}}, ".")).err, "open b", "deleted")
	r.read(r.dataset(&bucket{objects: table{"a": plain, "b": plain, "deleted_users": ids(0, 1)}}, "."))
}
