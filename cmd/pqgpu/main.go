// Command pqgpu prints, checks, inspects and times Parquet files, decoding them on an NVIDIA GPU
// or on the CPU. Run "pqgpu --help" for its commands.
package main

import "github.com/pqgpu/parquet-gpu/internal/cli"

//go:generate go run ../../testdata/generate.go ../../testdata/sample.parquet

func main() { cli.Main(nil) }
