package cli

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
)

func TestCheckGoesOnAfterABadFile(t *testing.T) {
	damaged := words("w", negativeLength).Write(t)
	latin1 := words("w", testfile.PlainPage("caf\xe9")).Write(t)
	for _, backend := range backends() {
		stdout, stderr := expect(t, exitFailure, "check", damaged, "missing", latin1, sample, "--backend", backend)
		lines := strings.Split(strings.TrimSpace(stdout), "\n")
		if len(lines) != 4 || stderr != "" {
			t.Fatalf("want a line for each file:\n%s%s", stdout, stderr)
		}
		contains(t, lines[0], damaged+": corrupt", `row group 0, column "w", page 0, offset 4`, "[negative-length]")
		contains(t, lines[1], "missing: not read")
		contains(t, lines[2], "[invalid-utf8]")
		contains(t, lines[3], "ok: 8 rows", backend)
	}
}

func TestWrongChecksum(t *testing.T) {
	page := testfile.PlainPage("x")
	page.Edit = func(header testfile.Struct) { header[testfile.HeaderChecksum] = 1 }
	path := words("w", page).Write(t)
	stdout, _ := expect(t, exitFailure, "check", path)
	contains(t, stdout, "[checksum-mismatch]")
	expect(t, exitOK, "check", "--no-checksums", path)
}

// A chanWriter hands over each write.
type chanWriter chan string

func (w chanWriter) Write(p []byte) (int, error) {
	w <- string(p)
	return len(p), nil
}

func TestProgressOnANarrowTerminal(t *testing.T) {
	writes := make(chanWriter, 1000)
	c := newConsole(io.Discard, writes)
	c.stderrWidth = 12
	stop := c.progress("a\nlong name", func() float64 { return 0.5 })
	if got, want := <-writes, clearLine+` 50% a\nlo…`; got != want {
		t.Errorf("drew %q, want %q", got, want)
	}
	stop()
	var last string
	for len(writes) > 0 {
		last = <-writes
	}
	if last != clearLine {
		t.Errorf("left %q on the terminal", last)
	}
}

func TestNoWrongStatisticOfOtherWritersIsBelieved(t *testing.T) {
	folder := os.Getenv("PQGPU_WRITERS")
	if folder == "" {
		t.Skip(`skipped: "make test-writers" runs it`)
	}
	stdout, _ := expect(t, exitOK, "check", "--backend=cpu", folder)
	for line := range strings.Lines(stdout) {
		if strings.Contains(line, "--no-statistics") {
			t.Error(line)
		}
	}
	contains(t, stdout, "Polars wrote a wrong minimum or maximum", "wrote a wrong bloom filter", "fastparquet")
}

func TestCheckWarnsOfStatisticsThatLoseRows(t *testing.T) {
	file := readtest.Counting(2, 1, 10)
	file.CreatedBy, file.RowGroups[1][0].Edit = "sloppy version 1.0.0", func(meta testfile.Struct) {
		meta[12] = testfile.Struct{1: string(testfile.Plain[int64](18)), 2: string(testfile.Plain[int64](10))}
	}
	path := file.Write(t)
	stdout, _ := expect(t, exitOK, "check", path)
	contains(t, stdout, ": ok: ", `warning: sloppy version 1.0.0 wrote a wrong minimum or maximum for "n" (row group 1)`, "--no-statistics")
	for flag, want := range map[string]string{"--no-checksums": "n\n", "--no-statistics": "n\n19\n"} {
		if got, _ := expect(t, exitOK, "cat", "--format=csv", "--where=n > 18", flag, path); strings.ReplaceAll(got, "\r", "") != want {
			t.Errorf("with %s: got %q", flag, got)
		}
	}
}
