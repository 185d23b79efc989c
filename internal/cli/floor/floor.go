// Package floor measures the least that a read on the GPU can cost: the time to move a file's
// bytes from the page cache to the device, and do nothing else.
//
// It shares no code with the reader's own uploads, so that a fault there cannot hide in it.
package floor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/host/timing"
)

const (
	// From largeFile bytes on, the start and end of a copy are a small part of it, and a floor
	// counts only if it reaches trustedShare of the pinned-copy rate.
	largeFile    = 512 << 20
	trustedShare = 0.85

	maxThreads = 16
	maxBuffer  = 4 << 20
)

// A Setting is one way to move a file.
type Setting struct {
	Threads int
	Buffer  int64 // the bytes of one read and upload; it divides maxBuffer
}

func (s Setting) String() string {
	return fmt.Sprintf("%d threads, %d MiB buffers", s.Threads, s.Buffer>>20)
}

var settings = []Setting{
	{8, maxBuffer / 2}, {12, maxBuffer / 2}, {maxThreads, maxBuffer / 2},
	{8, maxBuffer}, {12, maxBuffer}, {maxThreads, maxBuffer},
}

// A Result is a file's floor.
type Result struct {
	Bytes      int64
	Time       time.Duration // the best of the settings' medians
	Setting    Setting       // the one that gave Time
	PinnedRate float64       // of copies from pinned memory alone, in bytes a second
}

// Doubt says why the floor does not count, or is empty if it does.
func (r Result) Doubt() string {
	share := float64(r.Bytes) / r.Time.Seconds() / r.PinnedRate
	if r.Bytes < largeFile || share >= trustedShare {
		return ""
	}
	return fmt.Sprintf("the floor does not count: it reached %d%% of the pinned-copy rate of %.1f GB/s, and needs %.0f%%",
		int(100*share), r.PinnedRate/1e9, 100*trustedShare)
}

// Measure moves a file to the device, runs times with each of several settings.
func Measure(ctx context.Context, device *cuda.Device, path string, runs int) (best Result, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return best, err
	}
	var u uploader
	defer func() { err = errors.Join(err, u.close()) }()
	if err := u.open(device, info.Size()); err != nil {
		return best, err
	}
	for i, setting := range settings {
		median, err := timing.Median(runs, func() error { return u.move(ctx, path, setting) })
		if err != nil {
			return best, err
		}
		if i == 0 || median < best.Time {
			best = Result{Bytes: info.Size(), Time: median, Setting: setting}
		}
	}
	median, err := timing.Median(runs, u.copyRing)
	best.PinnedRate = float64(len(u.ring)) / median.Seconds()
	return best, err
}
