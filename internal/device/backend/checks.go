package backend

import "context"

// Checks make a queue's work slower, so that its faults show. Tests ask for them through a context.
type Checks struct {
	// Isolate gives each part of a Plan a poisoned allocation of its own, so that
	// an overrun cannot hide in its neighbour. It also refuses transfers that overlap.
	Isolate bool
	// GridLimit, unless it is 0, replaces the cap on the blocks of a launch.
	GridLimit int
	// SplitSize, unless it is 0, makes Split cut every page into parts of that size.
	SplitSize int64
	// SplitFrom, unless it is 0, makes a GPU split exactly the Snappy and zstd pages with at
	// least this much output, whether or not that pays.
	SplitFrom int64
}

type checksKey struct{}

// WithChecks returns a context whose queues have some checks.
func WithChecks(ctx context.Context, checks Checks) context.Context {
	return context.WithValue(ctx, checksKey{}, checks)
}

// ChecksOf returns those of a context.
func ChecksOf(ctx context.Context) Checks {
	checks, _ := ctx.Value(checksKey{}).(Checks)
	return checks
}
