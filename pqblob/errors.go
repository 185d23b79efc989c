package pqblob

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"

	"github.com/pqgpu/parquet-gpu/internal/plan/store/retry"

	"gocloud.dev/gcerrors"

	"github.com/pqgpu/parquet-gpu/pqblob/internal/sdk"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// kind returns the error that callers test for, or nil.
//
// gocloud.dev's code is not enough. It has none for most of Azure's denials or for S3's
// wrong keys. And it says NotFound for a denial by GCS, and for a failed lookup of
// Azure's host.
func kind(err error) error {
	switch code, status := gcerrors.Code(err), sdk.Status(err); {
	case errors.Is(err, pqgpu.ErrChanged):
		return pqgpu.ErrChanged
	case errors.Is(err, fs.ErrPermission), code == gcerrors.PermissionDenied,
		status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fs.ErrPermission
	case errors.Is(err, fs.ErrNotExist), code == gcerrors.NotFound && !unanswered(err):
		return fs.ErrNotExist
	}
	return nil
}

// transient reports whether the same request might succeed later.
func transient(err error) bool {
	if kind(err) != nil {
		return false
	}
	if status := sdk.Status(err); status >= http.StatusMultipleChoices {
		return retry.IsTransient(status)
	}
	return is[*retry.Transient](err) || unanswered(err) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		gcerrors.Code(err) == gcerrors.ResourceExhausted
}

// unanswered reports whether an error is the network's, and not the store's.
func unanswered(err error) bool { return is[*net.OpError](err) || is[*url.Error](err) }

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// forCaller makes an error match its kind, and never io.EOF. That is how net/http reports
// a connection that closed, and a caller would take it for the end of the data.
func forCaller(err error) error {
	kind := kind(err)
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: %s", io.ErrUnexpectedEOF, err.Error())
	}
	if kind != nil && !errors.Is(err, kind) {
		return fmt.Errorf("%w: %w", kind, err)
	}
	return err
}
