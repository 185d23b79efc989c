package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/spf13/pflag"

	"github.com/pqgpu/parquet-gpu/internal/cli/floor"
	"github.com/pqgpu/parquet-gpu/internal/cli/render"
	"github.com/pqgpu/parquet-gpu/internal/cli/timeline"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/host/timing"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

var benchCommand = command{
	name: "bench", operands: manyFiles,
	summary: "time reads, beside the least that the hardware allows",
	details: `Gives warm medians of reads, from opening a file until its last batch is complete.

  floor   moving the file's bytes to the GPU, and nothing else
  device  the GPU backend, into GPU memory
  host    the GPU backend, into host memory
  cpu     the CPU backend

--backend gpu takes the first three figures, cpu the last, and auto all that it can.
A folder or a quoted glob is timed as one dataset. That has no floor, nor has a read of some columns or rows.`,
	setup: func(flags *pflag.FlagSet) action {
		o := &benchOptions{runs: 5}
		flags.BoolVar(&o.json, "json", false, "print one JSON object a line")
		flags.BoolVar(&o.timeline, "timeline", false, "draw one more device read from CUDA events (with --json, on standard error)")
		flags.Func("runs", "take the median of `N` runs, after one to warm up (default 5)", atLeast(&o.runs, 1))
		o.selection, o.decoding = selectionFlags(flags), decodingFlags(flags)
		return o.run
	},
}

type benchOptions struct {
	*decoding
	*selection
	console        *console
	json, timeline bool
	runs           int64
}

// figures are one file's results, in milliseconds. One that was not taken is nil.
type figures struct {
	File   string   `json:"file"`
	Bytes  int64    `json:"bytes"`
	Read   int64    `json:"bytes_read"`
	Floor  *float64 `json:"floor_ms"`
	Device *float64 `json:"device_ms"`
	Host   *float64 `json:"host_ms"`
	CPU    *float64 `json:"cpu_ms"`

	operand  string
	floor    floor.Result
	timeline string
}

func (o *benchOptions) run(ctx context.Context, c *console, files []string) error {
	if err := o.check(); err != nil {
		return err
	}
	o.console = c
	gpu, err := o.openGPU(c)
	if err != nil {
		return err
	}
	var failure error
	for _, path := range files {
		f, err := o.measure(ctx, gpu, path)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			c.warnf("%s", explain(err))
			failure = errReported
			continue
		}
		if err := o.report(c, f); err != nil {
			return err
		}
	}
	return failure
}

// openGPU returns nil if the GPU's figures are to be left out.
func (o *benchOptions) openGPU(c *console) (gpu *cuda.Device, err error) {
	if o.backend != pqgpu.CPU {
		gpu, err = cuda.Open(int(o.device))
	}
	if o.backend == pqgpu.Auto && errors.Is(err, cuda.ErrUnavailable) {
		c.warnf("timing only the CPU: %v", err)
		err = nil
	}
	return gpu, err
}

func (o *benchOptions) measure(ctx context.Context, gpu *cuda.Device, path string) (*figures, error) {
	in, err := o.console.locate(ctx, path)
	if err != nil {
		return nil, err
	}
	f := &figures{File: in.Label, operand: path}
	dataset, err := o.console.dataset(ctx, in.Store, in.Name)
	if err != nil {
		return nil, inFile(in.Label, err)
	}
	_, f.Bytes = filesOf(dataset, in.Store)
	if gpu != nil {
		if f.Device, err = o.time(ctx, f, pqgpu.GPU, openBatches); err != nil {
			return nil, err
		}
		if o.timeline {
			if f.timeline, err = o.trace(ctx, f); err != nil {
				return nil, err
			}
		}
		if in.Store == nil && o.console.isOneFile(ctx, in) && o.selected() == nil {
			if f.floor, err = floor.Measure(ctx, gpu, in.Name, int(o.runs)); err != nil {
				return nil, inFile(path, fmt.Errorf("measuring the floor: %w", err))
			}
			f.Floor = new(timing.Milliseconds(f.floor.Time))
		}
		if f.Host, err = o.time(ctx, f, pqgpu.GPU, openRecords); err != nil {
			return nil, err
		}
	}
	if o.backend != pqgpu.GPU {
		f.CPU, err = o.time(ctx, f, pqgpu.CPU, openRecords)
	}
	return f, err
}

// A batchReader is either of the library's readers. Next releases the batch before.
type batchReader interface {
	Next() bool
	Err() error
	Stats() pqgpu.Stats
	Release()
}

type opener func(context.Context, pqgpu.Source, []pqgpu.ReadOption) (batchReader, error)

func openBatches(ctx context.Context, s pqgpu.Source, options []pqgpu.ReadOption) (batchReader, error) {
	return s.Batches(ctx, options...)
}

func openRecords(ctx context.Context, s pqgpu.Source, options []pqgpu.ReadOption) (batchReader, error) {
	return s.Records(ctx, options...)
}

// reading returns a read of a file or a dataset, which notes the bytes that it takes.
func (o *benchOptions) reading(ctx context.Context, f *figures, on pqgpu.Backend, open opener) func() error {
	options := o.options(append(o.selected(), pqgpu.WithBackend(on))...)
	return func() error {
		return o.console.use(ctx, []string{f.operand}, func(s pqgpu.Source) error {
			reader, err := open(ctx, s, options)
			if err != nil {
				return err
			}
			defer reader.Release()
			for reader.Next() {
				// Taking the batches is the work.
			}
			f.Read = reader.Stats().BytesRead
			return reader.Err()
		})
	}
}

// time returns the median time of a read.
func (o *benchOptions) time(ctx context.Context, f *figures, on pqgpu.Backend, open opener) (*float64, error) {
	median, err := timing.Median(int(o.runs), o.reading(ctx, f, on, open))
	return new(timing.Milliseconds(median)), err
}

// trace describes one read into GPU memory. Its events slow it a little.
func (o *benchOptions) trace(ctx context.Context, f *figures) (string, error) {
	gpu, err := backend.GPU(int(o.device))
	if err != nil {
		return "", err
	}
	runtime.GC()
	steps, err := backend.Trace(gpu, o.reading(ctx, f, pqgpu.GPU, openBatches))
	return timeline.String(steps), err
}

func (o *benchOptions) report(c *console, f *figures) error {
	doubt := f.floor.Doubt()
	if doubt != "" {
		c.warnf("%s: %s", f.File, doubt)
	}
	if o.json {
		if f.timeline != "" {
			fmt.Fprint(c.stderr, f.timeline)
		}
		return json.NewEncoder(c.stdout).Encode(f)
	}
	c.printf("%s, %s", render.Escape(f.File), render.Size(f.Bytes))
	moved := f.Bytes
	if o.selected() != nil {
		moved = f.Read
		c.printf(", of which %s is read", render.Size(f.Read))
	}
	c.printf("\n")
	for _, line := range []struct {
		name string
		ms   *float64
	}{{"floor", f.Floor}, {"device", f.Device}, {"host", f.Host}, {"cpu", f.CPU}} {
		if line.ms == nil {
			continue
		}
		size := moved
		if line.ms == f.Floor {
			size = f.Bytes
		}
		rate := float64(size) / (*line.ms * float64(time.Millisecond))
		c.printf("  %-6s %10.3f ms %7.2f GB/s", line.name, *line.ms, rate)
		if line.ms == f.Floor {
			c.printf("  %v; a pinned copy does %.2f GB/s", f.floor.Setting, f.floor.PinnedRate/1e9)
		} else if f.Floor != nil {
			c.printf("  %.2f times the floor", *line.ms / *f.Floor)
		}
		c.printf("\n")
	}
	if doubt != "" {
		c.printf("  %s\n", doubt)
	}
	if f.timeline != "" {
		c.printf("\n%s\n", f.timeline)
	}
	return c.stdout.err
}
