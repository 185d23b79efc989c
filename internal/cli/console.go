package cli

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/pqgpu/parquet-gpu/internal/cli/render"
)

// A console is where a command reads and writes.
type console struct {
	inputs
	stdout *output
	stderr io.Writer

	// The widths of the two streams in cells, or 0 for one that is not a terminal.
	stdoutWidth, stderrWidth int
}

func newConsole(stdout, stderr io.Writer) *console {
	return &console{
		stdout: &output{w: stdout}, stdoutWidth: terminalWidth(stdout),
		stderr: stderr, stderrWidth: terminalWidth(stderr),
	}
}

func terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

// printf writes to standard output. A failure is kept for the exit status.
func (c *console) printf(format string, args ...any) {
	fmt.Fprintf(c.stdout, format, args...)
}

func (c *console) printJSON(value any) error {
	text, err := render.JSON(value)
	if err == nil {
		c.printf("%s", text)
	}
	return err
}

// warnf writes one line to standard error, with its control characters escaped.
func (c *console) warnf(format string, args ...any) {
	fmt.Fprintln(c.stderr, "pqgpu:", render.Escape(fmt.Sprintf(format, args...)))
}

// An output remembers its first failed write, and writes nothing after it.
type output struct {
	w   io.Writer
	err error
}

func (o *output) Write(p []byte) (n int, err error) {
	if o.err == nil {
		n, o.err = o.w.Write(p)
	}
	return n, o.err
}
