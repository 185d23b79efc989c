//go:build !linux || !(amd64 || arm64) || nogpu

package arrowdev

import (
	"errors"
	"testing"
	"unsafe"

	"github.com/pqgpu/parquet-gpu/internal/arrays/cdevice"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

func TestExportIsUnsupported(t *testing.T) {
	batch := columntest.Must(Upload(kerneltest.Context(t), CPU(), tagged()))
	defer batch.Release()
	if err := batch.Export(unsafe.Pointer(new(cdevice.DeviceArray)), nil); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}
