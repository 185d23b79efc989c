package pqhttp_test

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
	"github.com/pqgpu/parquet-gpu/pqhttp"
)

func start(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// readRanges reads the first bytes of data in so many ranges at once.
func readRanges(t *testing.T, s pqgpu.Store, object pqgpu.Object, ranges int) error {
	const size = 1000
	var running sync.WaitGroup
	got, errs := make([]byte, ranges*size), make([]error, ranges)
	for i := range ranges {
		running.Go(func() { errs[i] = s.ReadRange(t.Context(), object, got[i*size:][:size], int64(i*size)) })
	}
	if running.Wait(); errors.Join(errs...) == nil && !bytes.Equal(got, data[:len(got)]) {
		t.Error("the bytes are wrong")
	}
	return errors.Join(errs...)
}

// stalling sends some bytes, and then nothing until the client goes.
type stalling struct {
	http.ResponseWriter
	gone <-chan struct{}
}

func (s stalling) Write(data []byte) (int, error) {
	n, _ := s.ResponseWriter.Write(data[:min(len(data), 100)])
	if n == len(data) {
		return n, nil
	}
	s.ResponseWriter.(http.Flusher).Flush()
	<-s.gone
	return n, net.ErrClosed
}

func TestABodyThatStallsGoesOnFromItsByteWithAnyClient(t *testing.T) {
	var mu sync.Mutex
	var asked []string
	url := start(t, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		asked = append(asked, r.Header.Get("Range"))
		mu.Unlock()
		serve(stalling{w, r.Context().Done()}, r, data, 1)
	})
	s := pqhttp.Impatient(pqhttp.New(new(http.Client)), 100*time.Millisecond)
	err := readRanges(t, s, pqgpu.Object{Name: url, Size: int64(len(data))}, 1)
	if asked = slices.Compact(asked); err != nil || len(asked) != 10 || asked[9] != "bytes=900-999" {
		t.Errorf("got %v, after %v", err, asked)
	}
}

func TestARedirectIsFollowedOnceAndAgainWhenItsTargetExpires(t *testing.T) {
	var redirects, valid atomic.Int32
	target := start(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization")+r.Referer() != "" {
			t.Errorf("another host gets %v", r.Header)
		}
		if r.URL.Query().Get("signature") != fmt.Sprint(valid.Load()) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Encoding", "aws-chunked")
		serve(w, r, data, 1)
	})
	origin := start(t, func(w http.ResponseWriter, r *http.Request) {
		redirects.Add(1)
		http.Redirect(w, r, fmt.Sprint(target, "?signature=", valid.Load()), http.StatusFound)
	})
	s := pqhttp.New(nil)
	object := columntest.Must(s.Stat(t.Context(), "http://me:secret@"+origin[len("http://"):]))
	for want := range int32(3) {
		valid.Store(want)
		if err := readRanges(t, s, object, 20); err != nil || redirects.Load() != want+1 {
			t.Errorf("%d redirects, want %d, and %v", redirects.Load(), want+1, err)
		}
	}
}

func TestMirrorsMayDifferInETagButNotInTime(t *testing.T) {
	var modified, turn atomic.Int64
	mirror := func(etag string) string {
		return start(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("ETag", etag)
			serve(w, r, data, 1+modified.Load())
		})
	}
	mirrors := []string{mirror(`"a"`), mirror(`"b"`)}
	origin := start(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, mirrors[turn.Load()], http.StatusFound)
	})
	object := columntest.Must(pqhttp.New(nil).Stat(t.Context(), origin))
	turn.Store(1)
	same := readRanges(t, pqhttp.New(nil), object, 2)
	modified.Store(1)
	if other := readRanges(t, pqhttp.New(nil), object, 2); same != nil || !errors.Is(other, pqgpu.ErrChanged) {
		t.Errorf("got %v, and after a change %v", same, other)
	}
}

func TestConnectionsAreManyAndKept(t *testing.T) {
	const ranges = 200
	var connections sync.Map
	var arrived sync.WaitGroup
	url := start(t, func(w http.ResponseWriter, r *http.Request) {
		connections.Store(r.RemoteAddr, nil)
		arrived.Done()
		arrived.Wait()
		serve(w, r, data, 1)
	})
	s, count := pqhttp.New(nil), 0
	arrived.Add(1)
	object := columntest.Must(s.Stat(t.Context(), url))
	for range 3 {
		arrived.Add(ranges)
		columntest.Must(0, readRanges(t, s, object, ranges))
	}
	for range connections.Range {
		count++
	}
	if count < ranges || count > ranges*3/2 {
		t.Errorf("%d connections", count)
	}
}

func TestAReadBacksOffFromAServerThatTakesFewRequests(t *testing.T) {
	var running, refused atomic.Int32
	url := start(t, func(w http.ResponseWriter, r *http.Request) {
		defer running.Add(-1)
		if running.Add(1) > 4 {
			refused.Add(1)
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		time.Sleep(2 * time.Millisecond)
		serve(w, r, data, 1)
	})
	files := slices.Repeat([]pqgpu.DataFile{{Object: pqgpu.Object{Name: url, Size: int64(len(data))}}}, 60)
	d, count := columntest.Must(pqgpu.OpenFiles(t.Context(), pqhttp.New(nil), files)), int64(0)
	for record, err := range pqgpu.Records(t.Context(), d) {
		count += columntest.Must(record, err).NumRows()
	}
	if count != 60*rows || refused.Load() == 0 {
		t.Errorf("%d rows, after %d refusals", count, refused.Load())
	}
}
