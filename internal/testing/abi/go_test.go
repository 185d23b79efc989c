//go:build linux

package abi

import (
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// readGo returns everything that a folder's Go package declares, exported or not.
func readGo(t *testing.T, dir string) *types.Scope {
	t.Helper()
	pkg, err := build.ImportDir(dir, 0)
	must(t, err)
	positions := token.NewFileSet()
	var files []*ast.File
	for _, name := range pkg.GoFiles {
		file, err := parser.ParseFile(positions, filepath.Join(dir, name), nil, 0)
		must(t, err)
		files = append(files, file)
	}
	config := types.Config{
		IgnoreFuncBodies: true,
		Importer:         importer.ForCompiler(positions, "gc", exportData(t, dir)),
	}
	checked, err := config.Check(pkg.Name, positions, files, nil)
	must(t, err)
	return checked.Scope()
}

// exportData finds a package's compiled dependencies in the go command's cache.
func exportData(t *testing.T, dir string) importer.Lookup {
	t.Helper()
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-export",
		"-f", "{{.ImportPath}} {{.Export}}")
	list.Dir, list.Stderr = dir, t.Output()
	output, err := list.Output()
	must(t, err)
	files := map[string]string{}
	for line := range strings.Lines(string(output)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		files[path] = file
	}
	return func(path string) (io.ReadCloser, error) { return os.Open(files[path]) }
}
