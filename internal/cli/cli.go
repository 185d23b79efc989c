// Package cli is the pqgpu command, which is built both with and without the clouds' SDKs.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	_ "time/tzdata" // Windows and small containers have no time zones of their own.

	"github.com/spf13/pflag"

	"github.com/pqgpu/parquet-gpu/internal/cli/render"
	"github.com/pqgpu/parquet-gpu/internal/urls"
)

// A command is one of the program's verbs.
type command struct {
	name     string
	operands operands
	summary  string // one line, for the list of commands
	details  string // for the command's own help

	// setup declares the command's flags, and returns what to do once they are parsed.
	setup func(flags *pflag.FlagSet) action
}

type action func(ctx context.Context, c *console, files []string) error

var commands = []command{catCommand, countCommand, schemaCommand, inspectCommand, checkCommand, benchCommand, devicesCommand}

// Main carries out the process's command line, and exits. A build without buckets passes nil.
func Main(buckets urls.BucketOpener) {
	c := newConsole(os.Stdout, os.Stderr)
	c.stdin, c.Buckets = os.Stdin, buckets
	c.temporaries.removeOnSignals()
	os.Exit(c.runUntilInterrupted(os.Args[1:]))
}

// runUntilInterrupted carries out a command line and returns its exit status.
func (c *console) runUntilInterrupted(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	// A second Ctrl-C ends the process, even while a write is blocked.
	context.AfterFunc(ctx, stop)
	return c.run(ctx, args)
}

func (c *console) run(ctx context.Context, args []string) int {
	defer c.closeInputs()
	return c.exit(ctx, c.dispatch(ctx, args))
}

func (c *console) dispatch(ctx context.Context, args []string) error {
	if len(args) == 0 {
		fmt.Fprint(c.stderr, overview())
		return usagef("no command given")
	}
	name, args := args[0], args[1:]
	if name == "help" && len(args) > 0 {
		name, args = args[0], []string{"--help"}
	}
	if name == "help" || name == "-h" || name == "--help" {
		c.printf("%s", overview())
		return nil
	}
	if name == "--version" {
		c.printf("%s\n", version())
		return nil
	}
	i := slices.IndexFunc(commands, func(cmd command) bool { return cmd.name == name })
	if i < 0 {
		names := []string{"--help", "--version"}
		for _, cmd := range commands {
			names = append(names, cmd.name)
		}
		return usagef("%q is not a command%s; \"pqgpu --help\" lists them", name, suggestion(name, names))
	}
	err := commands[i].run(ctx, c, args)
	if _, ok := errors.AsType[usageError](err); ok {
		return fmt.Errorf("%w; see \"pqgpu %s --help\"", err, name)
	}
	return err
}

func (cmd command) run(ctx context.Context, c *console, args []string) error {
	flags := pflag.NewFlagSet(cmd.name, pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	act := cmd.setup(flags)
	if cmd.operands != noFiles {
		flags.Func("table-version", "read a Delta table as it was at version `N` (default the latest)", func(text string) error {
			c.version = new(int64)
			return atLeast(c.version, 0)(text)
		})
		flags.Func("max-requests", "have at most `N` requests to a server in flight (default as many as pay)", atLeast(&c.requests, 1))
	}
	help := flags.BoolP("help", "h", false, "show this help")
	if err := flags.Parse(args); err != nil {
		return usagef("%v%s", err, flagSuggestion(flags, err))
	}
	if *help {
		c.printf("Usage: pqgpu %s [flags]%s\n\n%s\n\nFlags:\n%s", cmd.name, cmd.operands, cmd.details, flagHelp(flags))
		return nil
	}
	if err := cmd.operands.check(cmd.name, flags.NArg()); err != nil {
		return err
	}
	return act(ctx, c, flags.Args())
}

func flagHelp(flags *pflag.FlagSet) string {
	var rows [][]string
	flags.VisitAll(func(flag *pflag.Flag) {
		short := "   "
		if flag.Shorthand != "" {
			short = "-" + flag.Shorthand + ","
		}
		value, usage := pflag.UnquoteUsage(flag)
		rows = append(rows, []string{fmt.Sprintf("%s --%s %s", short, flag.Name, value), usage})
	})
	return render.Grid("  ", rows)
}

func overview() string {
	var b strings.Builder
	b.WriteString("pqgpu reads Parquet files, on an NVIDIA GPU or on the CPU.\n\nCommands:\n")
	for _, cmd := range commands {
		fmt.Fprintf(&b, "  %-16s %s\n", cmd.name+string(cmd.operands), cmd.summary)
	}
	b.WriteString("\nA FILE may be - for standard input, or an http://, https:// or hf:// URL. --version gives the version.")
	b.WriteString("\nRun \"pqgpu COMMAND --help\" for a command's flags, which go before or after its files.\n")
	return b.String()
}

func version() string {
	module := "(unknown version)"
	if info, ok := debug.ReadBuildInfo(); ok {
		module = info.Main.Version
	}
	return fmt.Sprintf("pqgpu %s, %s %s/%s", module, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// operands says how many files a command takes, as its usage line shows it.
type operands string

const (
	noFiles   operands = ""
	oneFile   operands = " FILE"
	manyFiles operands = " FILE..."
)

func (o operands) check(name string, files int) error {
	switch {
	case o == noFiles && files > 0:
		return usagef("%s takes no files", name)
	case o != noFiles && files == 0:
		return usagef("%s needs a file", name)
	case o == oneFile && files > 1:
		return usagef("%s takes one file, not %d", name, files)
	}
	return nil
}
