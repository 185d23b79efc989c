// Package testenv gives tests what lies outside their package: files, and memory that faults.
package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Root returns a path in the checkout.
func Root(t testing.TB, elem ...string) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "LICENSE")); err == nil {
			return filepath.Join(dir, filepath.Join(elem...))
		}
	}
	t.Fatal("the test is not running inside the checkout")
	return ""
}

// Shared returns a path in the folder of outside test files, ../shared, and
// skips the test if it is not there.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	path := Root(t, "..", "shared", filepath.Join(elem...))
	if _, err := os.Stat(path); err != nil {
		t.Skipf("skipped: the outside test files are not there: %v", err)
	}
	return path
}
