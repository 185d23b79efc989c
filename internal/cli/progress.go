package cli

import (
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/pqgpu/parquet-gpu/internal/cli/render"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

const (
	progressInterval = 100 * time.Millisecond
	progressDelay    = 300 * time.Millisecond // so that quick work shows none
	clearLine        = "\r\x1b[K"
)

// progress keeps a line on standard error up to date, if that is a terminal, until stop is called.
// It calls done, for the share of the work that is finished, from another goroutine.
func (c *console) progress(label string, done func() float64) (stop func()) {
	if c.stderrWidth == 0 {
		return func() {}
	}
	stopped := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		select {
		case <-time.After(progressDelay):
		case <-stopped:
			return
		}
		ticks := time.Tick(progressInterval)
		for {
			select {
			case <-ticks:
				// A line that wrapped could not be cleared.
				line := fmt.Sprintf("%3d%% %s", int(100*done()), label)
				fmt.Fprint(c.stderr, clearLine+render.Clip(line, c.stderrWidth-1))
			case <-stopped:
				fmt.Fprint(c.stderr, clearLine)
				return
			}
		}
	})
	return func() {
		close(stopped)
		drawing.Wait()
	}
}

// watch follows the reads that take its option. Until stop is called it shows their progress, unless that
// would mix with rows on the terminal. Stop then prints their statistics, if they are wanted.
func (c *console) watch(printsRows, wantsStats bool) (_ pqgpu.ReadOption, stop func()) {
	monitor, stopDrawing := new(pqgpu.Monitor), func() {}
	if !printsRows || c.stdoutWidth == 0 {
		stopDrawing = c.progress("of the rows", func() float64 {
			s := monitor.Stats()
			return float64(s.Rows+s.RowsRejected) / float64(max(s.RowsExpected+s.RowsRejected, 1))
		})
	}
	return pqgpu.WithMonitor(monitor), func() {
		if stopDrawing(); wantsStats {
			c.printStats(monitor.Stats())
		}
	}
}

// printStats prints those that are not zero, under their names in the library.
func (c *console) printStats(stats pqgpu.Stats) {
	for field, value := range reflect.ValueOf(stats).Fields() {
		if wait, ok := value.Interface().(time.Duration); ok {
			value = reflect.ValueOf(wait.Round(10 * time.Microsecond))
		}
		if !value.IsZero() || field.Name == "Rows" {
			fmt.Fprintf(c.stderr, "%-28s %v\n", field.Name, value)
		}
	}
}

func statsFlag(flags *pflag.FlagSet) *bool {
	return flags.Bool("stats", false, "then print on standard error what the read did, and what it waited for")
}
