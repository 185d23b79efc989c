package cli

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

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

// redirected sends a command's output to a file, unless the path is "". The file is replaced only
// once all of the output is written.
func (c *console) redirected(path string, command func() error) error {
	if path == "" {
		return command()
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	temporary, flag, mode := filepath.Join(filepath.Dir(path), ".pqgpu-"+rand.Text()), os.O_CREATE|os.O_EXCL, fs.FileMode(0o666)
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		mode = info.Mode().Perm()
	} else if err == nil { // A device or a pipe must stay what it is.
		temporary, flag = path, 0
	}
	file, err := os.OpenFile(temporary, os.O_WRONLY|flag, mode)
	if err != nil {
		return inFile(path, err)
	}
	c.stdout, c.stdoutWidth = &output{w: file}, terminalWidth(file)
	if err = cmp.Or(command(), c.stdout.err, inFile(path, file.Close())); temporary == path {
		return err
	}
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary) // The first error says more.
	}
	return err
}
