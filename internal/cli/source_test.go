package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
)

// table writes a folder of two partitions, and returns its path.
func table(t *testing.T) string {
	folder := t.TempDir()
	page := func(values ...string) testfile.Page {
		return testfile.DataPage(parquet.Encodings.Plain, len(values), testfile.Plain(values...))
	}
	for name, data := range map[string][]byte{
		"day=1/a.parquet": words("w", page("ant", "bee")).Bytes(),
		"day=2/b.parquet": words("w", page("cat", "dog", "eel")).Bytes(),
		"_SUCCESS":        []byte("done"),
	} {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestCatTakesFoldersGlobsAndFilters(t *testing.T) {
	folder := table(t)
	a, b := folder+"/day=1/a.parquet", folder+"/day=2/b.parquet"
	for want, args := range map[string][]string{
		"w,day\nant,1\nbee,1\ncat,2\ndog,2\neel,2\n": {folder},
		"w,day\ncat,2\ndog,2\neel,2\nant,1\n":        {b, a, "-n", "4"},
		"w\nbee\ncat\n":                              {folder + "/*/*.parquet", "-c", "w", "--where", "day = 2 or w > 'b'", "-n", "2"},
		"w\neel\n":                                   {b, "--where", "w > 'dog'", "-n", "1"},
	} {
		if got, _ := expect(t, exitOK, append([]string{"cat", "-f", "csv"}, args...)...); got != want {
			t.Errorf("cat %q gives %q, want %q", args, got, want)
		}
	}
	out, _ := expect(t, exitOK, "cat", folder, "-n", "2")
	contains(t, out, "the first 2 rows; more left out")
	out, _ = expect(t, exitOK, "cat", folder, "-n", "2", "--where", "day = 1")
	contains(t, out, "\n2 rows\n")
	expect(t, exitUsage, "cat", folder, "--where", "day =")
	_, errs := expect(t, exitFailure, "cat", folder, "--where", "night = 1")
	contains(t, errs, `no column "night"`)
}

func TestCheckAndBenchTakeFolders(t *testing.T) {
	folder := table(t)
	out, _ := expect(t, exitFailure, "check", folder, folder+"/*.none")
	contains(t, out, "a.parquet: ok: 2 rows", "b.parquet: ok: 3 rows", "*.none: not read")
	out, _ = expect(t, exitOK, "bench", "--json", "--runs", "1", folder)
	contains(t, out, `"floor_ms":null`, `"cpu_ms":`)
}

func TestEveryCommandSeesADeltaTableAsItsLogSays(t *testing.T) {
	type object = testfile.Object
	folder, vector := table(t), testfile.DeletionVector(1)
	add := func(path string, vector any) object {
		info := columntest.Must(os.Stat(filepath.Join(folder, path)))
		return object{"add": object{"path": path, "size": info.Size(), "deletionVector": vector}}
	}
	columntest.Must(0, os.Mkdir(filepath.Join(folder, "_delta_log"), 0o700))
	for version, actions := range [][]object{
		{testfile.Protocol("deletionVectors"), testfile.TableMetadata("none", nil, testfile.TableField("w", "string", 1)), add("day=1/a.parquet", nil)},
		{
			{"remove": add("day=1/a.parquet", nil)["add"]},
			add("day=2/b.parquet", object{"storageType": "i", "pathOrInlineDv": testfile.Z85(vector), "sizeInBytes": len(vector), "cardinality": 1}),
		},
	} {
		columntest.Must(0, os.WriteFile(filepath.Join(folder, testfile.LogName(version, "json")), testfile.Commit(actions...), 0o600))
	}
	prints(t, "w\ncat\neel\n", "cat", "-f", "csv", folder)
	prints(t, "w\nant\nbee\n", "cat", "-f", "csv", "--table-version", "0", folder)
	prints(t, "2\n", "count", folder)
	out, _ := expect(t, exitOK, "inspect", folder)
	contains(t, out, "1 file", "2 rows", "1 row more, which the table has deleted")
	if out, _ = expect(t, exitOK, "check", folder); strings.Contains(out, "a.parquet") || !strings.Contains(out, "a table of 2 rows") {
		t.Errorf("a removed file is checked, or the table is not: %s", out)
	}
	_, errs := expect(t, exitFailure, "count", "--table-version", "0", folder+"/day=1/a.parquet")
	contains(t, errs, "Delta table")
}

func TestATableThatIsRefusedCanStillBeChecked(t *testing.T) {
	folder := table(t)
	columntest.Must(0, os.Mkdir(filepath.Join(folder, ".hoodie"), 0o700))
	for _, command := range []string{"count", "inspect"} {
		_, errs := expect(t, exitFailure, command, folder)
		contains(t, errs, "Hudi table")
	}
	out, _ := expect(t, exitOK, "check", folder)
	contains(t, out, "a.parquet: ok", "b.parquet: ok")
}

func TestAnIntervalPrintsAsMonthsDaysAndTime(t *testing.T) {
	node := testfile.Required("span", parquet.Types.FixedLenByteArray).With(testfile.NodeLength, 12).Converted(pqschema.ConvertedTypes.Interval)
	path := filepath.Join(t.TempDir(), "a.parquet")
	page := testfile.DataPage(parquet.Encodings.Plain, 1, testfile.Plain[int32](14, 25, 90_036_500))
	columntest.Must(0, os.WriteFile(path, testfile.Column(node, page).Bytes(), 0o600))
	prints(t, `{"span":"14 months 25 days 25:00:36.5"}`+"\n", "cat", "-f", "jsonl", path)
}
