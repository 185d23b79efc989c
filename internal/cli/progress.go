package cli

import (
	"fmt"
	"sync"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/cli/render"
)

const (
	progressInterval = 100 * time.Millisecond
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
