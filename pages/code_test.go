package pages

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/testing/testenv"
)

func TestDocsListEveryCode(t *testing.T) {
	page, err := os.ReadFile(testenv.Root(t, "docs", "errors.md"))
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, code := range slices.Sorted(maps.Keys(codes))[1:] {
		want = append(want, fmt.Sprintf("| %d | `%s` | %s |", code, code, codes[code].meaning))
	}
	got := regexp.MustCompile(`(?m)^\| \d+ \|[^|]*\|[^|]*\|`).FindAllString(string(page), -1)
	if !slices.Equal(got, want) {
		t.Errorf("the rows of the table of codes in docs/errors.md should start:\n%s", strings.Join(want, "\n"))
	}
}
