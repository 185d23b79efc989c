// Package kerneltest runs stages in tests: on the CPU, and on the GPU or its
// emulator, with each buffer in an allocation of its own.
package kerneltest

import (
	"errors"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// GPU returns the first GPU, and skips the test if there is none.
func GPU(t testing.TB) backend.Device {
	t.Helper()
	device, err := backend.GPU(0)
	if errors.Is(err, cuda.ErrUnavailable) {
		t.Skipf("skipped (`make test` runs it on the emulator): %v", err)
	}
	if err != nil {
		t.Fatal(err)
	}
	return device
}

// Each runs a test on the CPU and then on the GPU.
func Each(t *testing.T, test func(t *testing.T, r *Rig)) {
	t.Helper()
	t.Run("cpu", func(t *testing.T) { test(t, New(t, backend.CPU())) })
	t.Run("gpu", func(t *testing.T) { test(t, New(t, GPU(t))) })
}

// Rig is a queue and the memory of one test. Any error fails the test.
type Rig struct {
	backend.Queue
	t      testing.TB
	blocks []*backend.Block
}

// New returns a rig that lasts until the end of the test.
func New(t testing.TB, device backend.Device) *Rig {
	t.Helper()
	q, err := device.Queue(Context(t))
	if err != nil {
		t.Fatal(err)
	}
	r := &Rig{Queue: q, t: t}
	t.Cleanup(func() {
		q.Close()
		r.Free()
	})
	return r
}

// Free releases all memory so far.
func (r *Rig) Free() {
	for _, block := range r.blocks {
		block.Release()
	}
	r.blocks = nil
}

// Finish waits for the queue.
func (r *Rig) Finish() {
	r.t.Helper()
	r.check(r.Wait())
}

func (r *Rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// Alloc returns memory for n elements, which holds garbage.
func Alloc[T any](r *Rig, n int) kernel.Ptr[T] { return alloc(r, backend.Reserve[T], n) }

// Zeros returns zeroed memory for n elements.
func Zeros[T any](r *Rig, n int) kernel.Ptr[T] { return alloc(r, backend.ReserveZeroed[T], n) }

func alloc[T any](r *Rig, reserve func(*backend.Plan, *kernel.Ptr[T], int64), n int) (p kernel.Ptr[T]) {
	r.t.Helper()
	var plan backend.Plan
	reserve(&plan, &p, int64(n))
	block, err := plan.Commit(r)
	r.check(err)
	r.blocks = append(r.blocks, block)
	return p
}

// Put copies elements to the device.
func Put[T any](r *Rig, elements ...T) kernel.Ptr[T] {
	r.t.Helper()
	p := Alloc[T](r, len(elements))
	r.check(backend.Upload(r, kernel.Ptr[byte](p), kernel.Bytes(elements)))
	return p
}

// PutSkewed copies bytes to an address that is skew bytes past an aligned one.
func PutSkewed(r *Rig, data []byte, skew int) kernel.Ptr[byte] {
	r.t.Helper()
	return Put(r, append(make([]byte, skew), data...)...).Add(int64(skew))
}

// PutPage copies a page's bytes to the device and returns its record there.
func PutPage(r *Rig, data []byte, skew, values int) kernel.Ptr[kernel.Page] {
	r.t.Helper()
	return Put(r, kernel.Page{Data: PutSkewed(r, data, skew), Size: uint32(len(data)), Values: uint32(values)})
}

// Get waits for the queue and returns n elements.
func Get[T any](r *Rig, p kernel.Ptr[T], n int) []T {
	r.t.Helper()
	elements := backend.Read(r, p, n)
	r.Finish()
	return elements
}
