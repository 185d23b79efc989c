package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// A source is a file or a dataset.
type source interface {
	Records(context.Context, ...pqgpu.ReadOption) (*pqgpu.RecordReader, error)
	Batches(context.Context, ...pqgpu.ReadOption) (*pqgpu.BatchReader, error)
}

// isOneFile reports whether some operands are neither several, a folder nor a glob.
func isOneFile(paths ...string) bool {
	if len(paths) > 1 {
		return false
	}
	info, err := os.Stat(paths[0])
	if err != nil {
		return !strings.ContainsAny(paths[0], "*?[")
	}
	return !info.IsDir()
}

// use opens what some operands stand for, during a call. Its error names the file at fault.
func use(ctx context.Context, paths []string, call func(source) error) error {
	if !isOneFile(paths...) {
		dataset, err := pqgpu.OpenDataset(ctx, pqgpu.LocalStore(), paths)
		if err != nil {
			return err
		}
		return call(dataset)
	}
	file, err := pqgpu.Open(ctx, paths[0])
	if err == nil {
		defer file.Close()
		err = call(file)
	}
	return inFile(paths[0], err)
}

// filesOf lists the files that a dataset of one operand has.
func filesOf(ctx context.Context, path string) ([]store.Found, error) {
	return store.Find(ctx, store.Files{FS: store.Disk{}}, []string{filepath.ToSlash(path)})
}
