package cli

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/pqgpu/parquet-gpu/arrowdev"
	"github.com/pqgpu/parquet-gpu/internal/cli/render"
)

var devicesCommand = command{
	name: "devices", operands: noFiles,
	summary: "list the GPUs, or say why there is none",
	details: `Lists the GPUs, by the numbers that --device takes. If none can be used it says why and what to
do, and the exit status is 1.`,
	setup: func(*pflag.FlagSet) action { return listDevices },
}

func listDevices(_ context.Context, c *console, _ []string) error {
	gpus, err := arrowdev.GPUs()
	if err != nil {
		return err
	}
	failure := errReported
	for _, gpu := range gpus {
		if gpu.Err != nil {
			c.warnf("%v", gpu.Err)
			continue
		}
		failure = nil
		c.printf("%s\n", render.Escape(fmt.Sprintf("%d: %s, %s free of %s",
			gpu.Ordinal, gpu.Name, render.Size(gpu.FreeMemory), render.Size(gpu.TotalMemory))))
	}
	return failure
}
