package emulator_test

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"strings"
	"testing"
)

const (
	illegal    = "CUDA_ERROR_ILLEGAL_ADDRESS"
	misaligned = "CUDA_ERROR_MISALIGNED_ADDRESS"
	failed     = "CUDA_ERROR_LAUNCH_FAILED"
	invalid    = "CUDA_ERROR_INVALID_VALUE"
)

func (r *rig) mustFail(err error, name string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), name) {
		r.Errorf("got %v, want %s", err, name)
	}
}

// Each kernel runs with a value that is just right after one that is just wrong, which also shows
// that a fault leaves the emulator usable.
func TestKernelFaults(t *testing.T) {
	tests := []struct {
		kernel    string
		size      int
		good, bad int64
		want      string
	}{
		{"load1", 1, 0, 1, illegal},
		{"load1", 100, 0, -1, illegal},
		{"load1", 256, 255, 256, illegal},
		{"load1", 3 << 20, 3<<20 - 1, 3 << 20, illegal},
		{"load1", 1, 0, 1 << 50, illegal},
		{"store1", 257, 256, 257, illegal},
		{"load4", 103, 96, 100, illegal},
		{"load4", 100, 4, 2, misaligned},
		{"load16", 47, 16, 32, illegal},
		{"load16", 48, 16, 8, misaligned},
		{"atomic4", 7, 0, 4, illegal},
		{"atomic4", 8, 4, 1, misaligned},
		{"memcpy8", 260, 252, 253, illegal},
		{"async16", 47, 16, 32, illegal},
		{"async16", 48, 32, 4, misaligned},
		{"shared64", 1, 63, 64, illegal},
		{"shared64", 1, 0, -1, illegal},
		{"constant5", 1, 4, 5, illegal},
		{"local4", 1, 3, 4, illegal},
		{"shift", 1, 31, 32, failed},
		{"divide", 1, 1, 0, failed},
		{"increment", 1, math.MaxInt64 - 1, math.MaxInt64, failed},
		{"two_barriers", 1, 64, 32, failed},
		{"barrier_or_shuffle", 1, 32, 31, failed},
		{"ballot_or_shuffle", 1, 32, 33, failed},
		{"mask", 1, 0xffffffff, 0xffff, failed},
	}
	for _, test := range tests {
		t.Run(fmt.Sprint(test.kernel, "/", test.bad), func(t *testing.T) {
			r := newRig(t, 0)
			in, out := r.alloc(test.size), r.alloc(16)
			r.mustFail(r.launch(test.kernel, 2, 64, job{in, out, test.bad}), test.want)
			r.must(r.launch(test.kernel, 2, 64, job{in, out, test.good}))
		})
	}
}

func TestFaultNamesItsPlace(t *testing.T) {
	newRig(t, 0)
	output, err := exec.CommandContext(t.Context(), os.Args[0],
		"-test.run=TestKernelFaults/store1").CombinedOutput()
	const want = "kernel test_store1, block 0, thread 0: " +
		"illegal write of 1 bytes at offset 257 of an allocation of 257 bytes"
	if err != nil || !strings.Contains(string(output), want) {
		t.Errorf("got %q and error %v, want %q", output, err, want)
	}
}

func TestUseAfterFree(t *testing.T) {
	r := newRig(t, 0)
	addr, err := r.stream.Alloc(8)
	r.must(err)
	r.must(r.stream.Free(addr))
	r.mustFail(r.launch("load1", 1, 1, job{In: addr, Out: r.alloc(8)}), illegal)
	r.mustFail(r.stream.Zero(addr, 1), invalid)
	r.mustFail(r.stream.Free(addr), invalid)
}

func TestTheOtherDevice(t *testing.T) {
	r, other := newRig(t, 0), newRig(t, 1)
	theirs := other.alloc(8)
	r.mustFail(r.launch("store1", 1, 1, job{In: theirs}), illegal)
	r.mustFail(r.stream.Upload(theirs, []byte{1}), invalid)
	r.mustFail(r.stream.Copy(r.alloc(8), theirs, 8), invalid)
	r.mustFail(r.stream.Free(theirs), invalid)
	other.must(other.launch("store1", 1, 1, job{In: theirs}))

	event, err := other.device.NewEvent()
	r.must(err)
	r.mustFail(r.stream.Record(event), "CUDA_ERROR_INVALID_HANDLE")
	r.must(r.stream.Wait(event))
	r.must(event.Close())
}

func TestCopiesOneByteTooLong(t *testing.T) {
	r := newRig(t, 0)
	short, long := r.alloc(9), r.alloc(20)
	r.mustFail(r.stream.Upload(short, make([]byte, 10)), invalid)
	r.mustFail(r.stream.Download(make([]byte, 9), short+1), invalid)
	r.mustFail(r.stream.Copy(short, long, 10), invalid)
	r.mustFail(r.stream.Copy(long, short, 10), invalid)
	r.mustFail(r.stream.Zero(short, 10), invalid)
	r.mustFail(r.stream.Copy(long, long+9, 10), invalid) // overlaps
	r.must(r.stream.Copy(long, long+10, 10))
}

func TestFreedPinnedMemory(t *testing.T) {
	r := newRig(t, 0)
	pinned, err := r.device.AllocPinned(8)
	r.must(err)
	r.must(r.device.FreePinned(pinned))
	r.mustFail(r.stream.Download(pinned, r.alloc(8)), invalid)
	r.mustFail(r.device.FreePinned(pinned), invalid)
}

func TestFunctionOfTheCLibraryIsNoKernel(t *testing.T) {
	r := newRig(t, 0)
	r.mustFail(r.stream.Launch("abort", 1, 1, 0, 0), "CUDA_ERROR_NOT_FOUND")
}
