package emulator_test

import (
	"encoding/binary"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/testing/emulator"
)

const poisonWord = emulator.Poison * 0x0101010101010101

// A rig runs the kernels of testdata/kernels.cu on one emulated device.
type rig struct {
	testing.TB
	device *cuda.Device
	stream *cuda.Stream
}

// A job is the twin of Job in testdata/kernels.cu.
type job struct {
	In, Out uint64
	N       int64
}

func newRig(tb testing.TB, ordinal int) *rig {
	tb.Helper()
	if !emulator.Active() {
		tb.Skip(`the emulator is not on LD_LIBRARY_PATH; run "make test"`)
	}
	r := &rig{TB: tb}
	var err error
	r.device, err = cuda.Open(ordinal)
	r.must(err)
	r.stream, err = r.device.NewStream()
	r.must(err)
	tb.Cleanup(func() { r.must(r.stream.Close()) })
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// alloc returns n bytes that last until the end of the test.
func (r *rig) alloc(n int) uint64 {
	r.Helper()
	addr, err := r.stream.Alloc(int64(n))
	r.must(err)
	r.Cleanup(func() { r.must(r.stream.Free(addr)) })
	return addr
}

func (r *rig) upload(value any) uint64 {
	r.Helper()
	data, err := binary.Append(nil, binary.LittleEndian, value)
	r.must(err)
	addr := r.alloc(len(data))
	r.must(r.stream.Upload(addr, data))
	return addr
}

func (r *rig) words(addr uint64, n int) []uint64 {
	r.Helper()
	data, words := make([]byte, 8*n), make([]uint64, n)
	r.must(r.stream.Download(data, addr))
	_, err := binary.Decode(data, binary.LittleEndian, words)
	r.must(err)
	return words
}

func (r *rig) launch(kernel string, blocks, threads int, j job) error {
	r.Helper()
	return r.stream.Launch("test_"+kernel, blocks, threads, r.upload(j), 1)
}

// run launches a kernel that must succeed, and returns its output of the given number of words.
func (r *rig) run(kernel string, blocks, threads int, j job, words int) []uint64 {
	r.Helper()
	j.Out = r.alloc(8 * words)
	r.must(r.launch(kernel, blocks, threads, j))
	return r.words(j.Out, words)
}
