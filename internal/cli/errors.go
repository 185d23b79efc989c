package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// Exit statuses. The last two are those that a shell gives to SIGINT and SIGPIPE.
const (
	exitOK          = 0
	exitFailure     = 1
	exitUsage       = 2
	exitSignalled   = 128 // plus the signal's number
	exitInterrupted = 130
	exitClosedPipe  = 141
)

// A usageError is a mistake in the command line.
type usageError string

func (e usageError) Error() string { return string(e) }

func usagef(format string, args ...any) error {
	return usageError(fmt.Sprintf(format, args...))
}

// errReported ends a command that has already said what went wrong.
var errReported = errors.New("failure already reported")

// exit reports how a command ended, and returns its exit status.
func (c *console) exit(ctx context.Context, err error) int {
	switch {
	case errors.Is(c.stdout.err, syscall.EPIPE):
		return exitClosedPipe
	case c.stdout.err != nil:
		c.warnf("cannot write the output: %v", withoutPath(c.stdout.err))
		return exitFailure
	case err == nil:
		return exitOK
	case ctx.Err() != nil:
		return exitInterrupted
	case errors.Is(err, errReported):
		return exitFailure
	}
	c.warnf("%s", explain(err))
	if _, ok := errors.AsType[usageError](err); ok {
		return exitUsage
	}
	return exitFailure
}

// remedies says, for each of the library's options, what it is on the command line.
var remedies = map[string]string{
	"pqgpu.WithInt96Unit":         "choose a coarser --int96-unit",
	"pqgpu.WithoutCalendarRebase": "use --no-calendar-rebase",
	"pqgpu.WithLargeOffsets":      "use --large-offsets",
	"pqgpu.WithMemoryLimit":       "raise --memory-limit",
	"pqgpu.WithDecryption":        "only the Go library takes keys: see pqgpu.WithDecryption",
	"pqgpu.WithLimits":            "only the Go library can raise this limit: see pqgpu.WithLimits",
}

// explain returns an error's text in the command line's terms.
func explain(err error) string {
	text := err.Error()
	if limit, ok := errors.AsType[*pqgpu.LimitError](err); ok && remedies[limit.Option] != "" {
		return strings.Replace(text, "(see "+limit.Option+")", "("+remedies[limit.Option]+")", 1)
	}
	if unknown, ok := errors.AsType[*schema.UnknownError](err); ok && unknown.Variant != "" {
		return strings.Replace(text, "(see pqgpu.WithVariantPath)", "(as in "+unknown.Name+"::string)", 1)
	}
	if errors.Is(err, pqgpu.ErrNoGPU) {
		return text + " (--backend cpu needs no GPU)"
	}
	return text
}

// inFile puts a file's name before an error that is about it.
func inFile(path string, err error) error {
	if err == nil || errors.Is(err, pqgpu.ErrNoGPU) {
		return err
	}
	return fmt.Errorf("%s: %w", path, withoutPath(err))
}

// withoutPath drops the "open NAME:" that starts an error from the file system.
func withoutPath(err error) error {
	if e, ok := err.(*fs.PathError); ok { //nolint:errorlint // A wrapper's own text must stay.
		return e.Err
	}
	return err
}
