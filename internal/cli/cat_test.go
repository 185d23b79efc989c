package cli

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
)

func TestCatSample(t *testing.T) {
	for format, want := range map[string]string{
		"jsonl": `{"total":4.20,"items":["coffee","tart"]}` + "\n",
		"csv":   "total,items\n" + `4.20,"[""coffee"",""tart""]"` + "\n",
		"table": `        total  items
decimal(9, 2)  list<utf8>
-------------  -----------------
         4.20  ["coffee","tart"]

1 of 8 rows; 7 left out (see --limit)
`,
	} {
		for _, backend := range backends() {
			got, _ := expect(t, exitOK, "cat", "--limit", "1", sample, "--columns", "total,items", "--format", format, "--backend", backend)
			if got != want {
				t.Errorf("%s on the %s:\n%s\nwant:\n%s", format, backend, got, want)
			}
		}
	}
}

// ipcRows counts the rows of a stream.
func ipcRows(stream string) (rows int64, err error) {
	reader, err := ipc.NewReader(strings.NewReader(stream))
	if err != nil {
		return 0, err
	}
	defer reader.Release()
	for reader.Next() {
		rows += reader.RecordBatch().NumRows()
	}
	return rows, reader.Err()
}

func TestOnlyTheTableStopsByItself(t *testing.T) {
	path := words("w", testfile.PlainPage(slices.Repeat([]string{"x"}, 1500)...)).Write(t)
	for flag, want := range map[string]int{"-ftable": 20, "-n1200": 1200, "-n9999": 1500, "-n0": 0, "-fcsv": 1500, "-fjsonl": 1500} {
		if got, _ := expect(t, exitOK, "cat", flag, path); strings.Count(got, "x") != want {
			t.Errorf("%s gave %d rows, want %d", flag, strings.Count(got, "x"), want)
		}
	}
	for flag, want := range map[string]int64{"--backend=cpu": 1500, "-n7": 7, "-n0": 0} {
		stream, _ := expect(t, exitOK, "cat", "-fipc", flag, path)
		if got, err := ipcRows(stream); got != want || err != nil {
			t.Errorf("ipc with %s gave %d rows, %v; want %d", flag, got, err, want)
		}
	}
}

func TestDamageAfterTheFirstRows(t *testing.T) {
	path := words("w", testfile.PlainPage("good"), negativeLength).Write(t)
	for _, format := range []string{"table", "jsonl", "csv", "ipc"} {
		stdout, stderr := expect(t, exitFailure, "cat", "-f", format, path)
		contains(t, stderr, path, "row group 1", "[negative-length]")
		if _, err := ipcRows(stdout); err == nil || strings.Contains(stdout, "rows") {
			t.Errorf("%s passes for a whole result: %q", format, stdout)
		}
		stdout, _ = expect(t, exitOK, "cat", "-f", format, "--limit=1", path)
		contains(t, stdout, "good")
	}
}

func TestIPCToATerminal(t *testing.T) {
	var stdout bytes.Buffer
	c := newConsole(&stdout, io.Discard)
	c.stdoutWidth = 80
	if got := c.run(t.Context(), []string{"cat", "-fipc", sample}); got != exitUsage || stdout.Len() > 0 {
		t.Errorf("exit status %d, and %d bytes", got, stdout.Len())
	}
}

func TestInt96BeyondNanoseconds(t *testing.T) {
	const julianDayOf1970, julianDayOfNever = 2440588, 5373484
	page := func(nanoseconds, day uint32) testfile.Page {
		return testfile.PlainPage(parquet.NewInt96([3]uint32{nanoseconds, 0, day}))
	}
	file := testfile.Column(testfile.Required("t", parquet.Types.Int96), page(1, julianDayOf1970))
	for _, p := range []testfile.Page{page(2000, julianDayOfNever), page(3000, julianDayOf1970)} {
		file.RowGroups = append(file.RowGroups, testfile.RowGroup{{Pages: []testfile.Page{p}}})
	}
	path := file.Write(t)
	for _, backend := range backends() {
		stdout, stderr := expect(t, exitOK, "cat", "-fcsv", "--backend", backend, path)
		if stdout != "t\n1970-01-01T00:00:00.000000001\n9999-12-31T00:00:00.000002\n1970-01-01T00:00:00.000003\n" {
			t.Errorf("got %s", stdout)
		}
		contains(t, stderr, "from row 1 on it is read in us")
	}
	prints(t, "t\n9999-12-31T00:00:00.000002\n", "cat", "-fcsv", "--offset=1", "-n1", path)
	beside := testfile.File{
		Schema:    []testfile.Node{testfile.Required("t", parquet.Types.Int96), testfile.Required("exact", parquet.Types.Int96)},
		RowGroups: []testfile.RowGroup{{{Pages: []testfile.Page{page(0, julianDayOfNever)}}, {Pages: []testfile.Page{page(1, julianDayOf1970)}}}},
	}.Write(t)
	prints(t, "t,exact\n"+strings.Repeat("9999-12-31T00:00:00,1970-01-01T00:00:00.000000001\n", 2), "cat", "-fcsv", beside, beside, "-w", "t = '9999-12-31'")
	prints(t, "1\n", "count", "-w", "t > '3000-01-01'", path)
	stdout, _ := expect(t, exitOK, "check", path)
	contains(t, stdout, "ok: 3 rows")
	for _, flag := range []string{"--int96-unit=ns", "--format=ipc"} {
		_, stderr := expect(t, exitFailure, "cat", flag, path)
		contains(t, stderr, "--int96-unit")
	}
}

func TestLargeOffsets(t *testing.T) {
	stdout, _ := expect(t, exitOK, "cat", "--large-offsets", "--memory-limit=1MiB", sample)
	contains(t, stdout, "large_list<large_utf8>")
}

func TestCatOfRowsByNumber(t *testing.T) {
	path := readtest.Counting(2, 2, 5).Write(t)
	for rows, want := range map[string]string{"0,7,11,19": "n 0 11 19", "6:9": "n 6 8"} {
		if got, _ := expect(t, exitOK, "cat", "--format=csv", "--where=n != 7", "--rows", rows, path); strings.Join(strings.Fields(got), " ") != want {
			t.Errorf("--rows %s: got %q", rows, got)
		}
	}
	_, stderr := expect(t, exitUsage, "cat", "--rows=1:2:3", path)
	contains(t, stderr, "100:200")
}
