package pqhttp_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
	"github.com/pqgpu/parquet-gpu/pqhttp"
)

const token = "hf_secret"

// hub is the Hub as huggingface_hub uses it: trees in pages of two, and files behind redirects to another host.
// It has the private dataset me/words.
type hub struct {
	files    map[string][]byte // by revision and path
	cdn      string
	resolves atomic.Int32
}

func newHub(t *testing.T, files map[string][]byte) *hub {
	h, mux := &hub{files: files}, http.NewServeMux()
	h.cdn = start(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token has gone to another host")
		}
		w.Header().Set("ETag", `"`+strings.Repeat("0", 64)+`"`)
		serve(w, r, h.files[r.FormValue("file")], 1)
	})
	mux.HandleFunc("GET /api/datasets/me/words/tree/{revision}", h.tree)
	mux.HandleFunc("GET /api/datasets/me/words/tree/{revision}/{path...}", h.tree)
	mux.HandleFunc("GET /datasets/me/words/resolve/{revision}/{path...}", h.resolve)
	t.Setenv("HF_ENDPOINT", start(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, "Invalid credentials: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Setenv("HF_TOKEN", token)
	t.Setenv("HF_TOKEN_PATH", "")
	t.Setenv("HF_HOME", t.TempDir())
	return h
}

func (h *hub) id(name string) string { return fmt.Sprintf("%x", sha256.Sum256(h.files[name])) }

func (h *hub) tree(w http.ResponseWriter, r *http.Request) {
	revision := r.PathValue("revision") + ":"
	entries := []any{map[string]any{"type": "directory", "path": "data", "oid": "1", "size": 0}}
	for _, name := range slices.Sorted(maps.Keys(h.files)) {
		if path, ok := strings.CutPrefix(name, revision); ok && strings.HasPrefix(path, strings.TrimPrefix(r.PathValue("path")+"/", "/")) {
			entries = append(entries, map[string]any{"type": "file", "path": path, "oid": "2", "size": len(h.files[name]), "lfs": map[string]any{"oid": h.id(name)}})
		}
	}
	if len(entries) == 1 || r.FormValue("recursive") != "true" {
		http.NotFound(w, r)
		return
	}
	from, _ := strconv.Atoi(r.FormValue("cursor"))
	if from+2 < len(entries) {
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?recursive=true&cursor=%d>; rel="next"`, r.Host, r.URL.EscapedPath(), from+2))
	}
	_ = json.NewEncoder(w).Encode(entries[from:min(from+2, len(entries))])
}

func (h *hub) resolve(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("revision") + ":" + r.PathValue("path")
	if h.resolves.Add(1); h.files[name] == nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("X-Linked-Etag", `"`+h.id(name)+`"`)
	http.Redirect(w, r, h.cdn+"?file="+url.QueryEscape(name), http.StatusFound)
}

func countRows(t *testing.T, d *pqgpu.Dataset) (rows int64, _ error) {
	for record, err := range pqgpu.Records(t.Context(), d) {
		if err != nil {
			return rows, err
		}
		rows += record.NumRows()
	}
	return rows, nil
}

func openHub(t *testing.T, path string) (*pqgpu.Dataset, error) {
	return pqgpu.OpenDataset(t.Context(), pqhttp.HuggingFace(nil), []string{"hf://datasets/me/words" + path})
}

func TestFilesFoldersGlobsAndRevisionsOnHuggingFace(t *testing.T) {
	of := func(rows int) []byte { return readtest.Counting(1, 1, rows).Bytes() }
	h := newHub(t, map[string][]byte{
		"main:README.md": []byte("# Words"), "main:.gitattributes": []byte("*"),
		"main:data/train-0.parquet": of(1), "main:data/train-1.parquet": of(2), "main:data/test 50%.parquet": of(4),
		"v1/old:data/train-0.parquet": of(8), "refs/convert/parquet:default/train/0000.parquet": data,
	})
	for path, want := range map[string]int64{
		"": 7, "/": 7, "/data": 7, "/data/train-*": 3, "/**/*-1.parquet": 2, "/data/test 50%.parquet": 4,
		"@v1%2Fold/data/": 8, "@refs/convert/parquet/default": rows, "@~parquet/default/train/0000.parquet": rows,
	} {
		d, err := openHub(t, path)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		h.resolves.Store(0)
		if got, err := countRows(t, d); got != want || err != nil || int(h.resolves.Load()) > len(d.Files()) {
			t.Errorf("%s: %d rows, want %d, after %d redirects and with %v", path, got, want, h.resolves.Load(), err)
		}
	}
	if _, err := openHub(t, "/absent"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	d := columntest.Must(openHub(t, "/data/train-1*"))
	h.files["main:data/train-1.parquet"] = bytes.Replace(of(2), []byte{1, 0, 0, 0}, []byte{9, 0, 0, 0}, 1)
	if _, err := countRows(t, d); !errors.Is(err, pqgpu.ErrChanged) {
		t.Errorf("after a commit: %v", err)
	}
}

func TestTheTokenComesFromALoginAndGoesIntoNoError(t *testing.T) {
	newHub(t, map[string][]byte{"main:a.parquet": data})
	t.Setenv("HF_TOKEN", "hf_wrong")
	if _, err := openHub(t, "/"); !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "HF_TOKEN") || strings.Contains(err.Error(), "hf_wrong") {
		t.Errorf("got %v", err)
	}
	t.Setenv("HF_TOKEN", "")
	columntest.Must(0, os.WriteFile(filepath.Join(os.Getenv("HF_HOME"), "token"), []byte(token+"\n"), 0o600))
	if _, err := openHub(t, "/"); err != nil {
		t.Error(err)
	}
}
