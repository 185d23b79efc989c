package pqblob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/plan/store/retry"

	"gocloud.dev/blob"
	"gocloud.dev/blob/driver"
	"gocloud.dev/gcerrors"
	"google.golang.org/api/googleapi"
	"google.golang.org/grpc/codes"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// calls has each method of a store, about an object named "a".
var calls = map[string]func(context.Context, pqgpu.Store) error{
	"Stat": func(ctx context.Context, s pqgpu.Store) error {
		_, err := s.Stat(ctx, "a")
		return err
	},
	"List": func(ctx context.Context, s pqgpu.Store) (err error) {
		for _, err = range s.List(ctx, "a") {
			continue
		}
		return err
	},
	"ReadRange": func(ctx context.Context, s pqgpu.Store) error {
		return s.ReadRange(ctx, pqgpu.Object{Name: "a", Size: 1, Version: `"1"`}, make([]byte, 1), 0)
	},
}

// wantKind wants an error that matches kind, which may be nil, and nothing else that callers test for.
func wantKind(t *testing.T, call string, err, kind error) {
	t.Helper()
	if err == nil {
		t.Errorf("%s succeeded", call)
	}
	for _, known := range []error{fs.ErrNotExist, fs.ErrPermission, pqgpu.ErrChanged, io.EOF} {
		if matches := errors.Is(err, known); matches != errors.Is(kind, known) {
			t.Errorf("%s: matching %q is %t: %v", call, known, matches, err)
		}
	}
}

// checkStatuses has a store refuse everything with one HTTP status after another. refuse
// brings that about, and returns a count of the requests since.
func checkStatuses(t *testing.T, s *fixture, refuse func(status int) (requests func() int)) {
	for status, want := range map[int]struct {
		kind     error
		requests int
	}{
		401: {fs.ErrPermission, 1}, 403: {fs.ErrPermission, 1}, 404: {fs.ErrNotExist, 1}, 412: {nil, 1},
		408: {nil, retry.MostFailures}, 429: {nil, retry.MostFailures}, 500: {nil, retry.MostFailures}, 503: {nil, retry.MostFailures},
	} {
		for name, call := range calls {
			kind, requests := want.kind, refuse(status)
			if status == http.StatusPreconditionFailed && name == "ReadRange" {
				kind = pqgpu.ErrChanged
			}
			wantKind(t, fmt.Sprint(name, " after ", status), call(t.Context(), s), kind)
			if requests() != want.requests {
				t.Errorf("%s after %d: %d requests, want %d", name, status, requests(), want.requests)
			}
		}
	}
}

func TestStatusesOfS3AndAzure(t *testing.T) {
	eachServer(t, func(t *testing.T, s *fixture, p *proxy) {
		checkStatuses(t, s, func(status int) func() int {
			p.inject(func(_ int, w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(status) })
			return func() int { return len(p.seen()) }
		})
	})
}

// failingGCS stands in for gcsblob, to spare the tests the build of its SDK.
type failingGCS struct {
	driver.Bucket
	err      error
	requests int
}

func (*failingGCS) As(any) bool  { return false }
func (*failingGCS) Close() error { return nil }

func (g *failingGCS) fail() error {
	g.requests++
	return g.err
}

func (g *failingGCS) Attributes(context.Context, string) (*driver.Attributes, error) {
	return nil, g.fail()
}

func (g *failingGCS) ListPaged(context.Context, *driver.ListOptions) (*driver.ListPage, error) {
	return nil, g.fail()
}

func (g *failingGCS) NewRangeReader(context.Context, string, int64, int64, *driver.ReaderOptions) (driver.Reader, error) {
	return nil, g.fail()
}

// ErrorCode takes a denial for a missing object, as gcsblob does.
func (*failingGCS) ErrorCode(err error) gcerrors.ErrorCode {
	if e, ok := errors.AsType[*googleapi.Error](err); ok && (e.Code == http.StatusForbidden || e.Code == http.StatusNotFound) {
		return gcerrors.NotFound
	}
	return gcerrors.Unknown
}

func TestStatusesOfGCS(t *testing.T) {
	gcs := new(failingGCS)
	s := impatient(t, blob.NewBucket(gcs))
	checkStatuses(t, s, func(status int) func() int {
		*gcs = failingGCS{err: &googleapi.Error{Code: status}}
		return func() int { return gcs.requests }
	})
	gcs.err = grpcstatus.Error(codes.Unauthenticated, "the token has expired")
	for name, call := range calls {
		wantKind(t, name, call(t.Context(), s), fs.ErrPermission)
	}
}

// azureblob calls this a missing object. The transport here dials nothing.
func TestFailedLookupOfTheHostIsNotAMissingObject(t *testing.T) {
	s := impatient(t, azureBucket(t, "http://account.invalid", &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			return nil, &net.OpError{Op: "dial", Err: &net.DNSError{Err: "no such host", IsNotFound: true}}
		},
	}))
	s.makePortable()
	for name, call := range calls {
		wantKind(t, name, call(t.Context(), s), nil)
	}
}

// net/http reports a connection that closes before any response as io.EOF.
func TestClosedConnectionIsNotTheEndOfData(t *testing.T) {
	eachServer(t, func(t *testing.T, s *fixture, p *proxy) {
		p.inject(func(int, http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
		for name, call := range calls {
			wantKind(t, name, call(t.Context(), s), nil)
		}
	})
}

func TestDriverThatFailsWithEOF(t *testing.T) {
	s := impatient(t, blob.NewBucket(&failingGCS{err: io.EOF}))
	for name, call := range calls {
		wantKind(t, name, call(t.Context(), s), nil)
	}
}
