// Package timeline shows where the time of a read on a GPU went.
package timeline

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
)

const (
	columns   = 100
	maxQueues = 40 // the last ones are drawn, since they decide when a read ends
)

// String describes the steps of a read: the gaps between uploads, each kind of step's time,
// and a line for each queue.
func String(steps []backend.Step) string {
	if len(steps) == 0 {
		return "the GPU did nothing\n"
	}
	steps = slices.SortedFunc(slices.Values(steps), func(a, b backend.Step) int { return cmp.Compare(a.Start, b.Start) })
	end := slices.MaxFunc(steps, func(a, b backend.Step) int { return cmp.Compare(a.End, b.End) }).End
	byName := map[string][]backend.Step{}
	for _, step := range steps {
		byName[step.Name] = append(byName[step.Name], step)
	}

	var out strings.Builder
	if uploads := byName[backend.UploadStep]; len(uploads) > 0 {
		busy, last := covered(uploads)
		fmt.Fprintf(&out, "%.2f ms: %.2f before the first upload, %.2f uploading, %.2f in gaps, %.2f after the last\n\n",
			ms(end), ms(uploads[0].Start), ms(busy), ms(last-uploads[0].Start-busy), ms(end-last))
	}
	fmt.Fprintf(&out, "  %-18s %6s %10s %10s\n", "step", "count", "active ms", "longest ms")
	symbols := map[string]byte{backend.UploadStep: '>', backend.DownloadStep: '<'}
	for i, name := range slices.Sorted(maps.Keys(byName)) {
		symbols[name] = cmp.Or(symbols[name], 'a'+byte(i))
		var longest time.Duration
		for _, step := range byName[name] {
			longest = max(longest, step.End-step.Start)
		}
		active, _ := covered(byName[name])
		fmt.Fprintf(&out, "%c %-18s %6d %10.2f %10.2f\n", symbols[name], name, len(byName[name]), ms(active), ms(longest))
	}
	fmt.Fprintf(&out, "\nA line for the uploads, and one for each page group, %.3f ms to a character:\n%s\n", ms(end)/columns, draw(steps, symbols, end))
	return out.String()
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

// covered returns the time in which some of the steps, which are in order of their
// starts, were running, and when the last ended.
func covered(steps []backend.Step) (total, last time.Duration) {
	for _, step := range steps {
		total += max(step.End-max(step.Start, last), 0)
		last = max(last, step.End)
	}
	return total, last
}

// draw marks each moment of each queue with the step that runs in its middle.
func draw(steps []backend.Step, symbols map[string]byte, end time.Duration) []byte {
	var lines [][]byte
	column := func(d time.Duration) int { return int((d*columns + end/2) / max(end, 1)) }
	for _, step := range steps {
		for len(lines) <= step.Queue {
			lines = append(lines, bytes.Repeat([]byte{'.'}, columns))
		}
		for i := column(step.Start); i < column(step.End); i++ {
			lines[step.Queue][i] = symbols[step.Name]
		}
	}
	return bytes.Join(slices.Delete(lines, 1, max(len(lines)-maxQueues, 1)), []byte{'\n'})
}
