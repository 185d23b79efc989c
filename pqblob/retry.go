package pqblob

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

// maxFailures is how many requests in a row may bring nothing.
const maxFailures = 6

// cutShort is the error of a response that began well. SDKs do not retry those.
type cutShort struct {
	err      error
	advanced bool // some bytes arrived, and were kept
}

func (e *cutShort) Error() string { return "reading the response: " + e.err.Error() }

// retry repeats a request until it succeeds, fails for good, or fails too often.
func (s *store) retry(ctx context.Context, request func() error) error {
	for failures := 1; ; failures++ {
		// Some drivers never look at the context.
		if err := ctx.Err(); err != nil {
			return err
		}
		err := request()
		if cut, ok := errors.AsType[*cutShort](err); ok && cut.advanced {
			failures = 1
		}
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !transient(err):
			return forCaller(err)
		case failures == maxFailures:
			return fmt.Errorf("giving up after %d attempts: %w", failures, forCaller(err))
		}
		// The jitter parts the ranges that one fault stopped together.
		pause := s.firstPause << (failures - 1)
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
		}
	}
}
