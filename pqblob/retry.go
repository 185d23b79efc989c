package pqblob

import (
	"context"
	"fmt"
	"io"

	"github.com/pqgpu/parquet-gpu/internal/plan/store/retry"
	"github.com/pqgpu/parquet-gpu/pqblob/internal/sdk"
)

// cutShort returns the error of a response that began well. SDKs do not retry those. It keeps only the text of its cause,
// which may be io.EOF.
func cutShort(err error, advanced bool) error {
	return &retry.Transient{Err: fmt.Errorf("%w: reading the response: %s", io.ErrUnexpectedEOF, err.Error()), Advanced: advanced}
}

// retry repeats a request until it succeeds, fails for good, or fails too often.
func (s *store) retry(ctx context.Context, request func(*retry.Attempt) error) error {
	return s.policy.Do(ctx, func(a *retry.Attempt) error {
		switch err := request(a); {
		case err == nil || is[*retry.Transient](err):
			return err
		case transient(err):
			return &retry.Transient{Err: forCaller(err), Status: sdk.Status(err), Header: sdk.Header(err)}
		default:
			return forCaller(err)
		}
	})
}
