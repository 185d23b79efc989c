package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"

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
