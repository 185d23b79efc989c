package cli

import (
	"cmp"
	"crypto/rand"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
)

// temporaries is the files that must not outlive the process.
type temporaries struct{ paths sync.Map }

func (t *temporaries) removeAll() {
	for path := range t.paths.Range {
		_ = os.Remove(path.(string)) // It may have been renamed.
	}
}

// removeOnSignals keeps the signals that would end the process at once from leaving any behind.
func (t *temporaries) removeOnSignals() {
	signal.Ignore(syscall.SIGPIPE) // The write fails instead.
	ending := make(chan os.Signal, 1)
	signal.Notify(ending, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		number, _ := (<-ending).(syscall.Signal)
		t.removeAll()
		os.Exit(exitSignalled + int(number))
	}()
}

func isFile(info fs.FileInfo, path string) bool {
	other, err := os.Stat(path)
	return err == nil && os.SameFile(info, other)
}

// redirected sends the output of a command on some operands to a file, unless the path is "". The
// file is replaced only once all of the output is written.
func (c *console) redirected(path string, operands []string, command func() error) error {
	info, err := os.Stat(path)
	switch exists := err == nil; {
	case path == "", exists && isFile(info, os.Stdout.Name()):
		return command()
	case exists && slices.ContainsFunc(operands, func(operand string) bool { return isFile(info, operand) }):
		return usagef("%s is one of the files to read", path)
	case exists && !info.Mode().IsRegular(): // A device or a pipe must stay what it is.
		return c.writeTo(path, path, 0, command)
	case exists:
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	temporary := filepath.Join(filepath.Dir(path), ".pqgpu-"+rand.Text())
	c.temporaries.paths.Store(temporary, nil)
	if err = c.writeTo(temporary, path, os.O_CREATE|os.O_EXCL, command); err != nil {
		return err
	}
	if info != nil {
		if err := os.Chmod(temporary, info.Mode().Perm()); err != nil {
			return err
		}
	}
	return os.Rename(temporary, path)
}

func (c *console) writeTo(path, label string, flag int, command func() error) error {
	mode := fs.FileMode(0o666)
	if info, err := os.Stat(label); err == nil { // Nobody new may read it meanwhile.
		mode = info.Mode().Perm()
	}
	file, err := os.OpenFile(path, os.O_WRONLY|flag, mode)
	if err != nil {
		return inFile(label, err)
	}
	c.stdout, c.stdoutWidth = &output{w: file}, terminalWidth(file)
	return cmp.Or(command(), c.stdout.err, inFile(label, file.Close()))
}
