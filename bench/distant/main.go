// Command distant times reads of a file from a store that is like S3: it answers after 30 ms, and gives
// each request 90 MB/s.
//
//	distant [-runs N] [-late SHARE] [-gpu] FILE
//	distant -serve FILE
//
// It prints a JSON object of medians. With -late, that share of requests take a second. With -gpu the batches
// are in GPU memory. With -serve it instead prints a URL on loopback, and serves the file there in the
// same way until its standard input ends.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pqgpu/parquet-gpu/arrowdev"
	"github.com/pqgpu/parquet-gpu/internal/host/timing"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

const latency, rate = 30 * time.Millisecond, 90e6

// store has one object, under any name.
type store struct {
	pqgpu.Store
	data     []byte
	late     float64
	requests atomic.Int64
	busy     atomic.Int64 // the time.Duration of all requests together
}

// answer takes as long as a request for some bytes does, its own work included.
func (s *store) answer(ctx context.Context, size int, work func()) error {
	start, took := time.Now(), latency+time.Duration(float64(size)/rate*float64(time.Second))
	if s.requests.Add(1); rand.Float64() < s.late {
		took += time.Second
	}
	defer func() { s.busy.Add(int64(time.Since(start))) }()
	answered := time.After(took)
	work()
	select {
	case <-answered:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *store) Stat(ctx context.Context, name string) (pqgpu.Object, error) {
	return pqgpu.Object{Name: name, Size: int64(len(s.data))}, s.answer(ctx, 0, func() {})
}

func (s *store) ReadRange(ctx context.Context, _ pqgpu.Object, data []byte, offset int64) error {
	return s.answer(ctx, len(data), func() { copy(data, s.data[offset:]) })
}

// paced sends a response at the store's rate.
type paced struct {
	http.ResponseWriter
	due time.Time // of the bytes so far
}

func (p *paced) Write(data []byte) (int, error) {
	p.due = p.due.Add(time.Duration(float64(len(data)) / rate * float64(time.Second)))
	if ahead := time.Until(p.due); ahead > 2*time.Millisecond {
		time.Sleep(ahead)
	}
	return p.ResponseWriter.Write(data)
}

func (s *store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.answer(r.Context(), 0, func() {}) == nil {
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(&paced{w, time.Now()}, r, "", time.Unix(1, 0), bytes.NewReader(s.data))
	}
}

// read returns the figures of one, from opening the file.
func (s *store) read(ctx context.Context, gpu bool) (map[string]float64, error) {
	s.requests.Store(0)
	s.busy.Store(0)
	start := time.Now()
	d, err := pqgpu.OpenDataset(ctx, s, []string{"file"})
	if err != nil {
		return nil, err
	}
	var reader arrowdev.Reader
	if gpu {
		reader, err = d.Batches(ctx)
	} else {
		reader, err = d.Records(ctx, pqgpu.WithBackend(pqgpu.CPU))
	}
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	reader.Next()
	first := time.Since(start)
	for reader.Next() {
		continue
	}
	all := time.Since(start)
	return map[string]float64{
		"ms": timing.Milliseconds(all), "first_ms": timing.Milliseconds(first),
		"requests": float64(s.requests.Load()), "in_flight": float64(s.busy.Load()) / float64(all),
	}, reader.Err()
}

func main() {
	runs, gpu := flag.Int("runs", 5, "take the median of `N` runs, after one to warm up"), flag.Bool("gpu", false, "read into GPU memory")
	late, serve := flag.Float64("late", 0, "the `SHARE` of requests that take a second"), flag.Bool("serve", false, "serve the file over HTTP")
	flag.Parse()
	if log.SetFlags(0); flag.NArg() != 1 || *runs < 1 {
		log.Fatal("usage: distant [-runs N] [-late SHARE] [-gpu] [-serve] FILE")
	}
	data, err := os.ReadFile(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	s, figures, medians := &store{data: data, late: *late}, map[string][]float64{}, map[string]float64{}
	if *serve {
		fmt.Println(httptest.NewServer(s).URL + "/file.parquet")
		_, _ = io.Copy(io.Discard, os.Stdin) // Any error ends it too.
		return
	}
	for run := range *runs + 1 {
		one, err := s.read(context.Background(), *gpu)
		if err != nil {
			log.Fatal(err)
		}
		for name, figure := range one {
			if figures[name] = append(figures[name], figure); run > 0 {
				medians[name] = slices.Sorted(slices.Values(figures[name][1:]))[run/2]
			}
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(medians); err != nil {
		log.Fatal(err)
	}
}
