package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func TestCountOffsetTailAndWhereRowsCameFrom(t *testing.T) {
	folder := table(t)
	prints(t, "5\n", "count", folder)
	prints(t, "2\n", "count", folder, "-w", "w > 'cat'")
	prints(t, "1\n", "count", words("w", negativeLength).Write(t)) // No page is read.
	prints(t, "w\nbee\ncat\n", "cat", "-fcsv", "-cw", folder, "--offset=1", "-n2")
	prints(t, "w\nbee\ndog\n", "cat", "-fcsv", "-cw", folder, "--tail=2", "-w", "w != 'cat' and w != 'eel'")
	prints(t, "w\nant\n", "cat", "-fcsv", "-cw", folder, "--tail=9", "-n1")
	prints(t, "w,at,in\ndog,1,"+folder+"/day=2/b.parquet\n", "cat", "-fcsv", "-cw", folder, "--rows=3", "--row-positions=at", "--file-names=in")
	version, _ := expect(t, exitOK, "--version")
	contains(t, version, "pqgpu ", " go1.")
}

func TestAnOutputFileIsWholeOrAsItWas(t *testing.T) {
	folder := t.TempDir()
	path, text := filepath.Join(folder, "out.csv"), testfile.PlainPage("+351 21")
	holds := func(want string) {
		t.Helper()
		if got := string(columntest.Must(os.ReadFile(path))); got != want || len(columntest.Must(os.ReadDir(folder))) != 1 {
			t.Errorf("the file has %q, in %v", got, columntest.Must(os.ReadDir(folder)))
		}
	}
	prints(t, "", "cat", "-o", path, words("w", text).Write(t))
	holds("w\n'+351 21\n")
	expect(t, exitFailure, "cat", "-o", path, words("v", text, negativeLength).Write(t))
	expect(t, exitFailure, "cat", "-o", path+".jsonl", words("v", text, negativeLength).Write(t))
	holds("w\n'+351 21\n")
	prints(t, "", "cat", "--exact-text", "-o", path, words("w", text).Write(t))
	holds("w\n+351 21\n")
	prints(t, "", "cat", "-fcsv", "-o", os.DevNull, sample)
	expect(t, exitUsage, "cat", "-o", path, path)
	holds("w\n+351 21\n")
}

func TestMisspeltColumnsGetASuggestion(t *testing.T) {
	for want, args := range map[string][]string{
		`"rating"`: {"cat", sample, "-c", "ratnig"}, `"city"`: {"count", sample, "-w", "City = 'a'"}, `"day"`: {"cat", table(t), "-w", "dya = 1"}, "": {"cat", sample, "-c", "zzz"},
	} {
		if _, stderr := expect(t, exitFailure, args...); strings.Count(stderr, "did you mean "+want) != min(len(want), 1) {
			t.Errorf("%q: %s", args, stderr)
		}
	}
}

func TestALimitAsksForFewOfManyURLs(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.ServeFile(w, r, sample)
	}))
	defer server.Close()
	var urls []string
	for i := range 300 {
		urls = append(urls, fmt.Sprint(server.URL, "/", i))
	}
	for rows, most := range map[int]int32{5: 50, 8 * 300: 1500} { // On a busy machine some are slow, and made again.
		requests.Store(0)
		stdout, _ := expect(t, exitOK, append([]string{"cat", "--format", "jsonl", "--columns", "city", "--limit", fmt.Sprint(rows)}, urls...)...)
		if strings.Count(stdout, "\n") != rows || requests.Load() > most {
			t.Errorf("%d rows of %d take %d requests", strings.Count(stdout, "\n"), rows, requests.Load())
		}
	}
}

func TestALimitDoesNotChangeThePartitionValuesOfURLs(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, sample) }))
	defer server.Close()
	command := []string{"cat", "--format", "jsonl", "--columns", "k", "--limit", "1"}
	for i := range 20 {
		command = append(command, fmt.Sprint(server.URL, "/k%3D", i, "/f"))
	}
	for last, want := range map[string]string{"/k=20/f": `{"k":0}`, "/k=x/f": `{"k":"0"}`} {
		if got, _ := expect(t, exitOK, append(command, server.URL+last)...); got != want+"\n" {
			t.Errorf("before %s the first row is %s", last, got)
		}
	}
}

func TestEachCommandTakesStandardInputURLsAndBuckets(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	server := httptest.NewServer(http.FileServer(http.Dir(filepath.Dir(sample))))
	defer server.Close()
	for _, operand := range []string{"-", server.URL + "/sample.parquet?a=b", "mock://b/sample.parquet?region=x", "mock://b/sam?le.*?region=x"} {
		for command, want := range map[string]string{"cat": "Lisbon", "count": "8", "schema": "rating", "inspect": "8 rows", "check": "ok: 8 rows", "bench": "cpu"} {
			var out bytes.Buffer
			c := newConsole(&out, &out)
			c.stdin = bytes.NewReader(columntest.Must(os.ReadFile(sample)))
			c.Buckets = func(_ context.Context, url string) (pqgpu.Store, error) {
				if url != "mock://b?region=x" {
					t.Errorf("the bucket is %s", url)
				}
				return pqgpu.FSStore(os.DirFS(filepath.Dir(sample))), nil
			}
			if c.run(t.Context(), []string{command, operand}) != exitOK || !strings.Contains(out.String(), want) {
				t.Errorf("%s %s: %s", command, operand, &out)
			}
		}
	}
	if left := columntest.Must(os.ReadDir(temporary)); len(left) > 0 {
		t.Errorf("%v are left", left)
	}
	_, stderr := expect(t, exitFailure, "cat", "s3://b/k")
	contains(t, stderr, "pqblob/cmd/pqgpu")
	_, stderr = expect(t, exitFailure, "cat", strings.Replace(server.URL, "//", "//me:secret@", 1)+"/absent?signature=secret")
	if contains(t, stderr, "/absent", "404"); strings.Contains(stderr, "secret") {
		t.Error(stderr)
	}
	signed := server.URL + "/sample.parquet?c=a/d=b/e"
	prints(t, "id,in\n8,"+server.URL+"/sample.parquet\n1,"+server.URL+"/sample.parquet#2\n", "cat", "-fcsv", "-cid", "--rows=7:9", "--file-names=in", signed, signed+"f")
}

func TestInspectGivesStatisticsAndJSON(t *testing.T) {
	text, _ := expect(t, exitOK, "inspect", sample)
	contains(t, text, "Statistics", "Zürich")
	file := words("w", testfile.PlainPage("a"))
	file.Metadata = map[string]string{"owner": "a\x1bb"}
	text, _ = expect(t, exitOK, "inspect", file.Write(t))
	contains(t, text, "Key-value metadata", `owner  a\x1bb`)
	text, _ = expect(t, exitOK, "inspect", "--json", sample)
	var got struct {
		Rows    int
		Columns []struct {
			Path            string
			Nulls, Min, Max json.RawMessage
		}
	}
	columntest.Must(0, json.Unmarshal([]byte(text), &got))
	text = ""
	for _, c := range got.Columns {
		text += strings.Join([]string{c.Path, string(c.Nulls), string(c.Min), string(c.Max)}, " ") + "\n"
	}
	contains(t, text, "id 0 1 8", `city 0 "Kyoto" "Zürich"`, `day 0 "2025-03-01" "2025-03-05"`, "total 0 0.00 12.75", "rating 2 3.5 5",
		"paid 0 false true", "items.list.element null null null")
	text, _ = expect(t, exitOK, "schema", "--json", words("\u202e", testfile.PlainPage("a")).Write(t))
	contains(t, text, `"name": "\u202e"`, `"type": "utf8"`)
}

func TestInspectNamesTheOddFilesOfAFolder(t *testing.T) {
	folder := table(t)
	other := testfile.Column(testfile.Required("w", parquet.Types.Int32), testfile.PlainPage[int32](1))
	for name, data := range map[string][]byte{"ints": other.Bytes(), "renamed": words("v", testfile.PlainPage("a")).Bytes()} {
		columntest.Must(0, os.WriteFile(filepath.Join(folder, name), data, 0o600))
	}
	text, _ := expect(t, exitOK, "inspect", folder)
	contains(t, text, "4 files", "7 rows", "Schema of 2 files", "w is int32, not utf8", "lacks w; adds v")
	columntest.Must(0, os.WriteFile(filepath.Join(folder, "notes"), []byte("no Parquet at all"), 0o600))
	text, _ = expect(t, exitFailure, "inspect", "--json", folder)
	var got folderReport
	if columntest.Must(0, json.Unmarshal([]byte(text), &got)); got.Files != 5 || len(got.Differing) != 2 || len(got.Unread) != 1 {
		t.Errorf("got %s", text)
	}
}
