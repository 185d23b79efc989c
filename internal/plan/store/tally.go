package store

import (
	"context"
	"sync/atomic"
)

// Tally counts what one read asks of its store. It goes with the read's context, since links and stores serve many reads.
type Tally struct{ Requests, Retries atomic.Int64 }

type tallyKey struct{}

// WithTally returns a context whose requests are counted.
func WithTally(ctx context.Context, t *Tally) context.Context {
	return context.WithValue(ctx, tallyKey{}, t)
}

// Retried is for stores to call with the context of a request that they make again.
func Retried(ctx context.Context) {
	if t, ok := ctx.Value(tallyKey{}).(*Tally); ok {
		t.Retries.Add(1)
	}
}

func requested(ctx context.Context) {
	if t, ok := ctx.Value(tallyKey{}).(*Tally); ok {
		t.Requests.Add(1)
	}
}
