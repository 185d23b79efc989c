package pqgpu_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func TestFiltersAgreeWithDuckDB(t *testing.T) {
	folder := os.Getenv("PQGPU_FILTERS")
	if folder == "" {
		t.Skip(`skipped: "make test-writers" runs it`)
	}
	var found map[string][]int
	if err := json.Unmarshal(columntest.Must(os.ReadFile(filepath.Join(folder, "found.json"))), &found); err != nil || len(found) == 0 {
		t.Fatal(err)
	}
	eachBackend(t, func(t rig) {
		f := open(t, columntest.Must(os.ReadFile(filepath.Join(folder, "rows.parquet"))))
		for text, ids := range found {
			if got, want := t.read(f, where(text), pqgpu.WithColumns("id")).json(), strings.ReplaceAll(fmt.Sprint(ids), " ", ","); got != want {
				t.Errorf("%s:\n got %.100s\nwant %.100s", text, got, want)
			}
		}
	})
}
