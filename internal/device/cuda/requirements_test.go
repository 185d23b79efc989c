package cuda

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/testing/emulator"
)

// fatbinEntry starts the header of each image in a fatbin. NVIDIA does not document it, but
// cuobjdump lists the same facts.
type fatbinEntry struct {
	Kind, _      uint16
	HeaderSize   uint32
	Size         uint64
	_            uint64
	Minor, Major uint16 // of the PTX ISA
	Arch         uint32
	_            uint64
	Flags        uint64
}

// Another nvcc or other flags could raise what the fatbin needs, and no test on a new driver would
// notice.
func TestTheFatbinNeedsNoMoreThanTheErrorsSay(t *testing.T) {
	const (
		headerSize = 16
		kindPTX    = 1
		flagLZ4    = 0x2000 // zstd has another, and needs a driver for CUDA 12.4
	)
	releaseOfISA := map[version]version{{8, 8}: {12, 9}}
	var machineCode, ptx []uint32
	for rest := fatbin[headerSize:]; len(rest) > 0; {
		var e fatbinEntry
		_, err := binary.Decode(rest, binary.LittleEndian, &e)
		must(t, err)
		rest = rest[uint64(e.HeaderSize)+e.Size:]
		if e.Flags&flagLZ4 == 0 {
			t.Errorf("the image for sm_%d is not compressed with LZ4", e.Arch)
		}
		if e.Kind != kindPTX {
			machineCode = append(machineCode, e.Arch)
			continue
		}
		ptx = append(ptx, e.Arch)
		if isa := (version{int32(e.Major), int32(e.Minor)}); releaseOfISA[isa] != oldestPTXDriver {
			t.Errorf("PTX ISA %v is not that of CUDA %v", isa, oldestPTXDriver)
		}
	}
	// A driver for CUDA 12.0 cannot fall back on the PTX, so each GPU that it knows needs machine code.
	oldest := uint32(10*oldestGPU.major + oldestGPU.minor)
	for _, arch := range []uint32{oldest, 80, 90} {
		if !slices.Contains(machineCode, arch) {
			t.Errorf("there is no machine code for sm_%d, only for %v", arch, machineCode)
		}
	}
	if !slices.Contains(ptx, oldest) {
		t.Errorf("there is PTX for %v, and not for %d", ptx, oldest)
	}
}

func TestTheDeviceKnowsItsVersions(t *testing.T) {
	d, _ := openStream(t)
	t.Logf("compute capability %v, and a driver for CUDA %v", d.capability, d.driver)
	for _, v := range []version{d.capability, d.driver} {
		if v.major < 7 || v.major > 30 || v.minor > 9 {
			t.Errorf("%v is no version", v)
		}
	}
}

func TestOpenWithAnOldDriverOrGPU(t *testing.T) {
	needEmulator(t)
	defer emulator.SetVersions(0, 0)
	for want, v := range map[string][2]int{
		"for CUDA 11.8; install one for CUDA 12.0": {11080, 90},
		"capability 7.2; use a GPU of 7.5":         {12090, 72},
		"capability 6.1; use a GPU of 7.5":         {11040, 61},
	} {
		emulator.SetVersions(v[0], v[1])
		if _, err := open(1); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want ErrUnavailable and %q", err, want)
		}
	}
}

func TestKernelsThatDoNotLoadMakeTheGPUUnavailable(t *testing.T) {
	d := &Device{capability: version{10, 1}, driver: version{12, 8}}
	for r, want := range map[result]string{
		resultUnsupportedPTX:      "capability 10.1, and is for CUDA 12.8; install one for CUDA 12.9",
		resultJITCompilerNotFound: "libnvidia-ptxjitcompiler",
		resultJITDisabled:         "CUDA_DISABLE_PTX_JIT",
		resultInvalidImage:        "for CUDA 12.8, cannot load the kernels for compute capability 10.1",
	} {
		err := d.explainOpen(&driverError{call: "cuModuleLoadData", result: r})
		if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want ErrUnavailable and %q", err, want)
		}
	}
}
