package cli

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/pflag"

	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// decoding holds the flags of every command that decodes.
type decoding struct {
	backend      pqgpu.Backend
	device       int64
	memory       int64 // or 0 for the library's default
	batchSize    int64 // likewise
	int96        arrow.TimeUnit
	int96Given   bool
	largeOffsets bool
	stringViews  bool
	noChecksums  bool
	noStatistics bool
	noRebase     bool
}

func decodingFlags(flags *pflag.FlagSet) *decoding {
	d := &decoding{int96: arrow.Nanosecond}
	flags.Func("backend", "where to decode: `auto|gpu|cpu` (default auto)", oneOf(&d.backend,
		map[string]pqgpu.Backend{"auto": pqgpu.Auto, "gpu": pqgpu.GPU, "cpu": pqgpu.CPU}))
	flags.Func("device", "use GPU `N` of \"pqgpu devices\" (default 0)", atLeast(&d.device, 0))
	flags.Func("memory-limit", "bound working memory to `SIZE`, such as 512MiB (default 4GiB)", byteSize(&d.memory))
	flags.Func("batch-size", "read `N` rows at a time (default whatever is fastest)", atLeast(&d.batchSize, 1))
	flags.Func("int96-unit", "read INT96 timestamps in `s|ms|us|ns` (default ns, and in text coarser where they need it)", func(text string) error {
		d.int96Given = true
		return oneOf(&d.int96, map[string]arrow.TimeUnit{"s": arrow.Second, "ms": arrow.Millisecond, "us": arrow.Microsecond, "ns": arrow.Nanosecond})(text)
	})
	flags.BoolVar(&d.largeOffsets, "large-offsets", false, "give strings, binaries and lists 64-bit offsets")
	flags.BoolVar(&d.stringViews, "string-views", false, "give strings and binaries as Arrow's views")
	flags.BoolVar(&d.noChecksums, "no-checksums", false, "do not verify the pages' stored checksums")
	flags.BoolVar(&d.noStatistics, "no-statistics", false, "do not use statistics, page indexes or bloom filters")
	flags.BoolVar(&d.noRebase, "no-calendar-rebase", false, "read the old dates of Spark's legacy calendar as they are stored")
	return d
}

// options returns the flags as the library's options, followed by more, which override them.
func (d *decoding) options(more ...pqgpu.ReadOption) []pqgpu.ReadOption {
	options := []pqgpu.ReadOption{
		pqgpu.WithBackend(d.backend), pqgpu.WithDevice(int(d.device)), pqgpu.WithInt96Unit(d.int96),
		pqgpu.WithBatchSize(int(d.batchSize)),
	}
	if d.memory > 0 {
		options = append(options, pqgpu.WithMemoryLimit(d.memory))
	}
	if d.largeOffsets {
		options = append(options, pqgpu.WithLargeOffsets())
	}
	if d.stringViews {
		options = append(options, pqgpu.WithStringViews())
	}
	if d.noChecksums {
		options = append(options, pqgpu.WithoutChecksums())
	}
	if d.noStatistics {
		options = append(options, pqgpu.WithoutStatistics())
	}
	if d.noRebase {
		options = append(options, pqgpu.WithoutCalendarRebase())
	}
	return append(options, more...)
}

// oneOf parses a flag that names one of the choices.
func oneOf[T any](dst *T, choices map[string]T) func(string) error {
	return func(text string) error {
		value, ok := choices[text]
		if !ok {
			return fmt.Errorf("choose from %s", strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
		}
		*dst = value
		return nil
	}
}

// atLeast parses a flag that is a whole number.
func atLeast(dst *int64, least int64) func(string) error {
	return func(text string) (err error) {
		if *dst, err = strconv.ParseInt(text, 10, 64); err != nil || *dst < least {
			return fmt.Errorf("give a whole number, %d or more", least)
		}
		return nil
	}
}

var sizeUnits = map[string]float64{
	"": 1, "b": 1,
	"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

// byteSize parses a flag that is a positive number of bytes, with or without a unit.
func byteSize(dst *int64) func(string) error {
	return func(text string) error {
		unit := strings.TrimLeft(text, "0123456789.")
		number, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
		size := number * sizeUnits[strings.ToLower(strings.TrimSpace(unit))]
		if err != nil || size < 1 || size >= math.MaxInt64 {
			return errors.New("give a size such as 512MiB or 2GB")
		}
		*dst = int64(size)
		return nil
	}
}
