package pqhttp_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
	"github.com/pqgpu/parquet-gpu/pqhttp"
)

func Example() {
	ctx, server := context.Background(), httptest.NewServer(http.FileServer(http.Dir("../testdata")))
	defer server.Close()

	orders, err := pqgpu.OpenDataset(ctx, pqhttp.New(nil), []string{server.URL + "/sample.parquet"})
	if err != nil {
		panic(err)
	}
	for order, err := range pqgpu.Rows[struct{ City string }](ctx, orders, pqgpu.WithLimit(1)) {
		fmt.Println(order.City, err)
	}
	// Output: Lisbon <nil>
}

const rows = 400_000

var data = readtest.Counting(2, 2, rows/4).Bytes()

func serve(w http.ResponseWriter, r *http.Request, content []byte, modified int64) {
	http.ServeContent(w, r, "", time.Unix(modified, 0), bytes.NewReader(content))
}

// read sums a column from a server that is sound for some requests, and then is not.
func read(t *testing.T, sound int32, later http.HandlerFunc) (sum int64, _ error) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) > sound {
			later(w, r)
		} else {
			serve(w, r, data, 1)
		}
	}))
	defer server.Close()
	d, err := pqgpu.OpenDataset(t.Context(), pqhttp.Impatient(pqhttp.New(server.Client()), time.Minute), []string{server.URL + "/f.parquet?signature=a*b"})
	if err != nil {
		return 0, err
	}
	for row, err := range pqgpu.Rows[struct{ N int64 }](t.Context(), d) {
		if err != nil {
			return sum, err
		}
		sum += row.N
	}
	return sum, nil
}

func TestRedirectsAreFollowedAndAFailureIsRetried(t *testing.T) {
	var failed sync.Map
	sum := columntest.Must(read(t, 0, func(w http.ResponseWriter, r *http.Request) {
		switch _, again := failed.LoadOrStore(r.Header.Get("Range"), nil); {
		case !again:
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path == "/moved":
			serve(w, r, data, 1)
		default:
			http.Redirect(w, r, "/moved", http.StatusFound)
		}
	}))
	if sum != rows*(rows-1)/2 {
		t.Errorf("the sum is %d", sum)
	}
}

func TestAServerMayCapItsRangesAndWeakenItsETag(t *testing.T) {
	var requests atomic.Int32
	sum := columntest.Must(read(t, 0, func(w http.ResponseWriter, r *http.Request) {
		var first, last int
		columntest.Must(fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last))
		r.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", first, min(last, first+100_000)))
		w.Header().Set("ETag", []string{`"a"`, `W/"a"`}[requests.Add(1)%2])
		serve(w, r, data, 1)
	}))
	if sum != rows*(rows-1)/2 {
		t.Errorf("the sum is %d", sum)
	}
}

func TestAMalformedRedirectIsNotQuoted(t *testing.T) {
	_, err := read(t, 0, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/%zz?sig=SECRET")
		w.WriteHeader(http.StatusFound)
	})
	if err == nil || strings.Contains(err.Error(), "SECRET") || !strings.Contains(err.Error(), "malformed") {
		t.Errorf("got %v", err)
	}
}

func TestAServerThatFailsOrChangesGivesAClearError(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	for _, test := range []struct {
		words string
		kind  error
		first int32 // the number of sound requests from which on it applies
		serve http.HandlerFunc
	}{
		{"ignores range requests", errors.ErrUnsupported, 0, func(w http.ResponseWriter, r *http.Request) { r.Header.Del("Range"); serve(w, r, data, 1) }},
		{"404", fs.ErrNotExist, 0, status(http.StatusNotFound)},
		{"403", fs.ErrPermission, 0, status(http.StatusForbidden)},
		{"503", nil, 0, status(http.StatusServiceUnavailable)},
		{"Content-Range", nil, 0, status(http.StatusPartialContent)},
		{"gzip", errors.ErrUnsupported, 0, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			serve(w, r, data, 1)
		}},
		{"now has", pqgpu.ErrChanged, 1, func(w http.ResponseWriter, r *http.Request) { serve(w, r, data, 2) }},
		{"now has 10 bytes", pqgpu.ErrChanged, 1, func(w http.ResponseWriter, r *http.Request) { serve(w, r, data[:10], 1) }},
		{"sent bytes 0 to 9", nil, 1, func(w http.ResponseWriter, r *http.Request) { r.Header.Set("Range", "bytes=0-9"); serve(w, r, data, 1) }},
		{"ended early", nil, 1, func(w http.ResponseWriter, r *http.Request) { serve(mute{w}, r, data, 1) }},
	} {
		for sound := test.first; sound < 3; sound++ {
			_, err := read(t, sound, test.serve)
			if err == nil || !strings.Contains(err.Error(), test.words) || !strings.Contains(err.Error(), "/f.parquet") ||
				test.kind != nil && !errors.Is(err, test.kind) || errors.Is(err, io.EOF) {
				t.Errorf("%s, after %d requests: got %v", test.words, sound, err)
			}
		}
	}
}

// mute sends only headers.
type mute struct{ http.ResponseWriter }

func (mute) Write(data []byte) (int, error) { return len(data), nil }
