// Package timing times a job in the one way that "pqgpu bench" and its peers share.
package timing

import (
	"runtime"
	"slices"
	"time"
)

// Median runs a job once to warm up and then runs times, which must be positive, and returns the
// median of those. Garbage is collected between runs, so that none pays for the one before.
func Median(runs int, job func() error) (time.Duration, error) {
	var times []time.Duration
	for len(times) <= runs {
		runtime.GC()
		start := time.Now()
		if err := job(); err != nil {
			return 0, err
		}
		times = append(times, time.Since(start))
	}
	return median(times[1:]), nil
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2
}

// Milliseconds returns d in milliseconds, rounded up to a microsecond.
func Milliseconds(d time.Duration) float64 {
	return float64((d + time.Microsecond - 1).Microseconds()) / 1e3
}
