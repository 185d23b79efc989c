package pqblob

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/plan/store/retry"

	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func TestDroppedConnectionsResumeWhereTheyStopped(t *testing.T) {
	eachServer(t, func(t *testing.T, s *fixture, p *proxy) {
		data := randomBytes(1, 10000)
		object := put(t, s, "a", data)
		p.inject(dropAfter(1000))
		wantRange(t, s, object, data, 500, 9000)

		// That is more drops than retry.MostFailures, but each brought something.
		var want []string
		for _, from := range strings.Fields("500 1500 2500 3500 4500 5500 6500 7500 8500") {
			want = append(want, "GET bytes="+from+"-8999")
		}
		if s.isPortable() {
			want = append(want, "HEAD ")
		}
		if got := p.seen(); !slices.Equal(got, want) {
			t.Errorf("requests %q, want %q", got, want)
		}
	})
}

func TestEveryKindOfRequestIsRetried(t *testing.T) {
	for name, fail := range map[string]fault{
		"no response": func(int, http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) },
		"short body":  dropAfter(10),
		"unavailable": func(_ int, w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.WriteHeader(http.StatusServiceUnavailable)
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachServer(t, func(t *testing.T, s *fixture, p *proxy) {
				data := randomBytes(1, 100)
				want := put(t, s, "a", data)
				p.inject(func(n int, w http.ResponseWriter, r *http.Request, next http.Handler) {
					if n%3 < 2 {
						fail(n, w, r, next)
						return
					}
					next.ServeHTTP(w, r)
				})
				if got, err := s.Stat(t.Context(), "a"); got != want {
					t.Errorf("Stat: %v, %v", got, err)
				}
				if got := list(t, s, ""); len(got) != 1 {
					t.Errorf("listed %v", got)
				}
				wantRange(t, s, want, data, 0, 100)
			})
		})
	}
}

func TestConnectionThatAlwaysDrops(t *testing.T) {
	eachServer(t, func(t *testing.T, s *fixture, p *proxy) {
		object := put(t, s, "a", []byte("data"))
		p.inject(dropAfter(0))
		err := s.ReadRange(t.Context(), object, make([]byte, 4), 0)
		if err == nil || !strings.Contains(err.Error(), "giving up") || len(p.seen()) != retry.MostFailures {
			t.Errorf("%d requests: %v", len(p.seen()), err)
		}
	})
}

func TestOverwrittenBetweenTwoConnections(t *testing.T) {
	eachServer(t, func(t *testing.T, s *fixture, p *proxy) {
		object := put(t, s, "a", randomBytes(1, 1000))
		p.inject(func(n int, w http.ResponseWriter, r *http.Request, next http.Handler) {
			if n > 0 {
				next.ServeHTTP(w, r)
				return
			}
			sendPart(w, r, next, 500)
			if err := s.bucket.WriteAll(t.Context(), "a", randomBytes(2, 1000), nil); err != nil {
				t.Error(err)
			}
			panic(http.ErrAbortHandler)
		})
		if err := s.ReadRange(t.Context(), object, make([]byte, 1000), 0); !errors.Is(err, pqgpu.ErrChanged) {
			t.Error(err)
		}
	})
}

func TestRefusalsAreNotRetried(t *testing.T) {
	for secret, want := range map[string]error{os.Getenv("AWS_SECRET_ACCESS_KEY"): fs.ErrNotExist, "mistyped": fs.ErrPermission} {
		s, p := proxiedS3(t, secret)
		_, statErr := s.Stat(t.Context(), "a")
		readErr := s.ReadRange(t.Context(), pqgpu.Object{Name: "a", Size: 1, Version: "time 1"}, make([]byte, 1), 0)
		if !errors.Is(statErr, want) || !errors.Is(readErr, want) || len(p.seen()) != 2 {
			t.Errorf("want %v from 2 requests, got %v and %v from %q", want, statErr, readErr, p.seen())
		}
	}
}

func TestCancelledWhileWaiting(t *testing.T) {
	for name, wait := range map[string]fault{
		"to retry": dropAfter(1),
		"for the body": func(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) {
			sendPart(w, r, next, 1)
			<-r.Context().Done()
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachServer(t, func(t *testing.T, s *fixture, p *proxy) {
				object := put(t, s, "a", []byte("data"))
				s.policy.FirstPause = time.Hour
				p.inject(wait)
				ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
				defer cancel()
				if err := s.ReadRange(ctx, object, make([]byte, 4), 0); !errors.Is(err, context.DeadlineExceeded) {
					t.Error(err)
				}
			})
		})
	}
}
