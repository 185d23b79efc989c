package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
)

const sample = "../../testdata/sample.parquet"

func run(args []string, stdout, stderr io.Writer) int {
	return newConsole(stdout, stderr).runUntilInterrupted(args)
}

// expect runs a command line, and fails the test unless it has the given exit status.
func expect(t *testing.T, status int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	if got := run(args, &out, &errs); got != status {
		t.Fatalf("pqgpu %q: exit status %d, want %d\n%s%s", args, got, status, &out, &errs)
	}
	return out.String(), errs.String()
}

func prints(t *testing.T, want string, args ...string) {
	t.Helper()
	if got, _ := expect(t, exitOK, args...); got != want {
		t.Errorf("pqgpu %q prints %q, want %q", args, got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func hasGPU() bool {
	_, err := cuda.Open(0)
	return err == nil
}

func backends() []string {
	if hasGPU() {
		return []string{"cpu", "gpu"}
	}
	return []string{"cpu"}
}

// words returns a file of one string column, with a row group for each page.
func words(name string, pages ...testfile.Page) testfile.File {
	file := testfile.File{Schema: []testfile.Node{testfile.Required(name, parquet.Types.ByteArray).Logical(1, nil)}}
	for _, page := range pages {
		file.RowGroups = append(file.RowGroups, testfile.RowGroup{{Pages: []testfile.Page{page}}})
	}
	return file
}

// negativeLength is a page of one string whose length is -1.
var negativeLength = testfile.DataPage(parquet.Encodings.Plain, 1, testfile.Plain[int32](-1))

func TestHelp(t *testing.T) {
	overview, _ := expect(t, exitOK, "--help")
	for _, cmd := range commands {
		contains(t, overview, cmd.name)
		for _, args := range [][]string{{cmd.name, "--help"}, {"help", cmd.name}} {
			help, _ := expect(t, exitOK, args...)
			contains(t, help, "Usage: pqgpu "+cmd.name)
		}
	}
}

func TestUsageErrors(t *testing.T) {
	for line, want := range map[string]string{
		"":                              "Commands:",
		"dog x":                         `"dog" is not a command`,
		"inspekt x":                     `(did you mean "inspect"?)`,
		"cat a --colums b":              `(did you mean "--columns"?)`,
		"cat a --tail 1 --offset 1":     "not both",
		"cat a -o b.parquet":            "does not write Parquet",
		"cat a -o b.txt":                "give --format",
		"cat a http://localhost/b":      "must both be on disk",
		"cat":                           "needs a file",
		"inspect a b":                   "one file, not 2",
		"devices a":                     "no files",
		"cat a --colour":                "--colour",
		"cat a --format xml":            "csv, ipc, jsonl, table",
		"cat a --limit -1":              "0 or more",
		"cat a --columns=":              "needs a name",
		"check a --backend tpu":         "auto, cpu, gpu",
		"check a --memory-limit 0":      "512MiB",
		"check a --memory-limit 2pints": "512MiB",
		"bench a --runs 0":              "1 or more",
	} {
		stdout, stderr := expect(t, exitUsage, strings.Fields(line)...)
		contains(t, stderr, want)
		if stdout != "" {
			t.Errorf("%q printed %q", line, stdout)
		}
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{"100": 100, "2GB": 2e9, "1.5 KiB": 1536, "64m": 64 << 20, "99999999TB": 0, "-1": 0, "MB": 0} {
		var got int64
		if err := byteSize(&got)(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q is %d, %v; want %d", text, got, err, want)
		}
	}
}

type failingWriter struct{ err error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.err }

func TestOutputThatFails(t *testing.T) {
	for _, line := range []string{"cat", "cat -f jsonl", "cat -f csv", "cat -f ipc", "cat -h", "check", "inspect", "bench --backend cpu --json"} {
		args := append(strings.Fields(line), sample)
		var stderr bytes.Buffer
		if got := run(args, failingWriter{syscall.EPIPE}, &stderr); got != exitClosedPipe || stderr.Len() > 0 {
			t.Errorf("%s into a closed pipe: exit status %d, %q", line, got, &stderr)
		}
		if got := run(args, failingWriter{errors.New("disk full")}, &stderr); got != exitFailure {
			t.Errorf("%s onto a full disk: exit status %d", line, got)
		}
		contains(t, stderr.String(), "disk full")
	}
}

func TestInterrupt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, name := range []string{"cat", "check", "inspect", "bench"} {
		var stdout bytes.Buffer
		if got := newConsole(&stdout, io.Discard).run(ctx, []string{name, sample}); got != exitInterrupted || stdout.Len() > 0 {
			t.Errorf("%s: exit status %d, %q", name, got, &stdout)
		}
	}
}

func TestGPUThatIsNotThere(t *testing.T) {
	for _, name := range []string{"cat", "check", "bench"} {
		_, stderr := expect(t, exitFailure, name, sample, "--backend", "gpu", "--device", "999")
		contains(t, stderr, "no usable CUDA GPU", "--backend cpu")
	}
}

func TestDevices(t *testing.T) {
	if hasGPU() {
		stdout, _ := expect(t, exitOK, "devices")
		contains(t, stdout, "0: ", " free of ")
	} else {
		_, stderr := expect(t, exitFailure, "devices")
		contains(t, stderr, "no usable CUDA GPU")
	}
}

func TestEscapeSequencesInNamesAndValues(t *testing.T) {
	const evil = "a\x1b[2J\u009b\u202e"
	file := words(evil, testfile.PlainPage(evil), negativeLength)
	file.CreatedBy = evil
	path := file.Write(t)
	for _, args := range [][]string{
		{"cat", "-n1", path}, {"cat", "-n1", "-fjsonl", path}, {"cat", path}, {"check", path}, {"inspect", path},
		{"cat", evil}, {"check", evil}, {"inspect", evil}, {"bench", evil}, {"cat", "-c", evil, sample}, {"cat", "--" + evil},
	} {
		var both bytes.Buffer
		run(args, &both, &both)
		if text := both.String(); strings.ContainsAny(text, "\x1b\u009b\u202e") || !strings.Contains(text, `\u202e`) {
			t.Errorf("%q printed %q", args, text)
		}
	}
}
