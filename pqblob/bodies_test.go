package pqblob

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

// endAfter ends each body after size bytes, with no sign in HTTP that more was due.
func endAfter(size int) fault {
	return func(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) {
		response := httptest.NewRecorder()
		next.ServeHTTP(response, r)
		maps.Copy(w.Header(), response.Header())
		if r.Method == http.MethodGet {
			w.Header().Del("Content-Length")
		}
		w.WriteHeader(response.Code)
		_, _ = w.Write(response.Body.Next(size))
	}
}

func TestRangeThatEndsEarly(t *testing.T) {
	eachServer(t, func(t *testing.T, s *fixture, p *proxy) {
		data := randomBytes(1, 100)
		object := put(t, s, "a", data)
		p.inject(endAfter(30))
		wantRange(t, s, object, data, 5, 100)
		p.inject(endAfter(0))
		wantKind(t, "ReadRange", s.ReadRange(t.Context(), object, make([]byte, 10), 5), nil)
	})
}

func TestServerThatSendsAnotherRange(t *testing.T) {
	eachServer(t, func(t *testing.T, s *fixture, p *proxy) {
		object := put(t, s, "a", randomBytes(1, 100))
		answers := map[string]string{"all": "bytes=0-99", "no Content-Range": ""}
		if !s.isPortable() { // gocloud.dev does not show where a response starts.
			answers["as many other bytes"] = "bytes=0-9"
		}
		for name, answer := range answers {
			p.inject(func(_ int, w http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.Method == http.MethodHead {
					next.ServeHTTP(w, r)
					return
				}
				r.Header.Set("Range", answer)
				w.Header().Set("ETag", object.Version)
				http.ServeContent(w, r, "", time.Now(), bytes.NewReader(make([]byte, 100)))
			})
			wantKind(t, name, s.ReadRange(t.Context(), object, make([]byte, 10), 50), nil)
		}
	})
}

func TestListingThatEndsEarly(t *testing.T) {
	eachServer(t, func(t *testing.T, s *fixture, p *proxy) {
		if s.isPortable() {
			return // The SDKs take an empty body for an empty listing.
		}
		put(t, s, "a", []byte("data"))
		for size := 0; size < 200; size += 13 {
			p.inject(endAfter(size))
			wantKind(t, fmt.Sprint("List of ", size, " bytes"), calls["List"](t.Context(), s), nil)
		}
		for _, body := range []string{
			"<Error><Code>InternalError</Code></Error>",
			"<html><body>Please sign in</body></html>",
			"<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>",
		} {
			p.inject(func(_ int, w http.ResponseWriter, _ *http.Request, _ http.Handler) { fmt.Fprint(w, body) })
			wantKind(t, body, calls["List"](t.Context(), s), nil)
		}
	})
}
