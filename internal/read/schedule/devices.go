package schedule

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/read/pagegroup"
	"github.com/pqgpu/parquet-gpu/internal/read/tuning"
)

// worthUsing is the stored bytes from which a read to the host gains by a GPU that has started.
const worthUsing = 8 << 20

// A process pays about 0.4 s to start CUDA, pin its buffers and stop it, and a GPU then halves the time of a read to
// the host. So CUDA is started for a read that would keep its caller waiting for worthStarting yet,
// as judged after a wait of leastSample, which outlasts the page faults of a new heap. It is also
// started once callers have waited so long in all that it adds little.
const (
	leastSample   = 100 * time.Millisecond
	worthStarting = 750 * time.Millisecond
	worthInAll    = 8 * time.Second
)

// waitedInAll is the time.Duration for which reads that a GPU could serve have kept their callers waiting.
var waitedInAll atomic.Int64

// starting has an entry for each GPU that a read has tried to start in the background.
var starting sync.Map

// Devices says where a read's page groups run. The zero value is the CPU.
type Devices struct {
	gpu     backend.Device // or nil, unless the read demands it
	auto    bool
	ordinal int
}

// Only returns the choice of one device.
func Only(device backend.Device) Devices {
	if device.IsGPU() {
		return Devices{gpu: device}
	}
	return Devices{}
}

// Choose returns the devices for the backend "auto", "gpu" or "cpu". For host records,
// PQGPU_BACKEND replaces "auto". For device batches "auto" is "gpu".
func Choose(name string, ordinal int, records bool) (Devices, error) {
	from := ""
	if override := os.Getenv("PQGPU_BACKEND"); override != "" && name == "auto" && records {
		name, from = override, "PQGPU_BACKEND: "
	}
	switch {
	case name == "cpu":
		return Devices{}, nil
	case name == "auto" && records:
		return Devices{auto: true, ordinal: ordinal}, nil
	case name == "auto", name == "gpu":
		gpu, err := backend.GPU(ordinal)
		return Devices{gpu: gpu}, err
	}
	return Devices{}, fmt.Errorf("%sunknown backend %q: use auto, gpu or cpu", from, name)
}

// Demanded returns the GPU on which all pages are decoded, or nil.
func (d Devices) Demanded() backend.Device { return d.gpu }

// chooser returns what gives the device for each range of a read: by all of its bytes, or by those so far.
func (d Devices) chooser(p *pace, soFar bool) func(pagegroup.Extent) backend.Device {
	return func(e pagegroup.Extent) backend.Device {
		bytes := e.BytesBefore
		if !soFar {
			bytes += e.BytesLeft
		}
		if d.auto && bytes >= worthUsing && p.wantsGPU(e.RowsBefore, e.RowsLeft) {
			d.startInBackground()
		}
		return d.deviceFor(bytes)
	}
}

// Sizes returns those for a read that has only begun.
func (d Devices) Sizes() tuning.Sizes { return tuning.SizesFor(d.gpu != nil, false) }

// deviceFor returns the device for the next rows of a read of so many stored bytes. It never waits for CUDA.
func (d Devices) deviceFor(bytes float64) backend.Device {
	if d.gpu != nil {
		return d.gpu
	}
	if gpu := backend.Started(d.ordinal); d.auto && gpu != nil && bytes >= worthUsing && !d.hasLostGPU() {
		return gpu
	}
	return backend.CPU()
}

// pace is how long a read has kept its caller waiting.
type pace struct {
	waited  atomic.Int64 // a time.Duration
	counted int64        // the part of it that is in waitedInAll
}

func (p *pace) waitedSince(start time.Time) { p.waited.Add(int64(time.Since(start))) }

// wantsGPU reports whether a read that has done some rows, and has some left, should have CUDA started.
func (p *pace) wantsGPU(done, left float64) bool {
	waited := p.waited.Load()
	inAll := waitedInAll.Add(waited - p.counted)
	p.counted = waited
	return inAll >= int64(worthInAll) || waited >= int64(leastSample) && float64(waited)*left >= float64(worthStarting)*max(done, 1)
}

// startInBackground starts CUDA, once.
func (d Devices) startInBackground() {
	if _, tried := starting.LoadOrStore(d.ordinal, true); !tried {
		go backend.GPU(d.ordinal) //nolint:errcheck // Without a GPU, Started stays nil.
	}
}

// hasLostGPU reports whether the GPU that the read might have used has had a sticky error.
func (d Devices) hasLostGPU() bool {
	device, ok := backend.CUDA(backend.Started(d.ordinal))
	return d.auto && ok && device.Lost()
}

// fallsBack reports whether the CPU takes over after an error.
func (d Devices) fallsBack(err error) bool {
	return d.auto && (errors.Is(err, cuda.ErrOutOfMemory) || errors.Is(err, cuda.ErrContextLost))
}
