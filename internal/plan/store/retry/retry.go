// Package retry makes a store's requests again after faults that may pass, and ends those that stall.
package retry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

const (
	// MostFailures is how many attempts in a row may bring nothing.
	MostFailures = 6
	// longestPause is the most that a server may ask for. Hugging Face counts requests in windows of five minutes.
	longestPause = 6 * time.Minute
	// patience is how long a request goes on pausing as the server asks, however many attempts that makes.
	patience = time.Minute
)

// Policy is what the requests to one store share. Its zero value has the defaults.
type Policy struct {
	FirstPause time.Duration // which doubles after each failure; 0.1 s by default
	Stall      time.Duration // how long an attempt may bring nothing; 30 s by default

	answers   atomic.Int64
	mu        sync.Mutex
	notBefore time.Time // as the server has asked
}

// Transient is an error after which another attempt may succeed.
type Transient struct {
	Err      error
	Advanced bool        // some bytes arrived, and were kept
	Status   int         // of the response, or 0
	Header   http.Header // likewise, or nil
}

func (t *Transient) Error() string { return t.Err.Error() }
func (t *Transient) Unwrap() error { return t.Err }

// IsTransient reports whether another request may get a better HTTP status.
func IsTransient(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}

// Attempt is the context of one request. It ends if that stalls.
type Attempt struct {
	context.Context
	watchdog *time.Timer
	stall    time.Duration
}

// Watch returns a response's body, each read of which shows that the attempt has not stalled.
func (a *Attempt) Watch(body io.Reader) io.Reader { return watched{body, a} }

type watched struct {
	io.Reader
	attempt *Attempt
}

func (w watched) Read(data []byte) (int, error) {
	w.attempt.watchdog.Reset(w.attempt.stall)
	return w.Reader.Read(data[:min(len(data), 1<<20)]) // Some bodies fill all that they are given.
}

// Do repeats a request until it succeeds, fails with an error that is no *Transient, or fails too often.
func (p *Policy) Do(ctx context.Context, request func(*Attempt) error) error {
	var pause, paused time.Duration
	for failures := 1; ; failures++ {
		answers := p.answers.Load()
		if err := p.wait(ctx, pause); err != nil {
			return err
		}
		err := p.attempt(ctx, request)
		t, again := errors.AsType[*Transient](err)
		switch {
		case err == nil:
			p.answers.Add(1)
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !again:
			return err
		case t.Advanced:
			failures = 1
		}
		if t.Status == http.StatusTooManyRequests || t.Status == http.StatusServiceUnavailable {
			if store.Throttled(ctx); p.answers.Load() > answers { // The store serves others, so this one's turn will come.
				failures = min(failures, MostFailures-1)
			}
		}
		asked := askedPause(t)
		if asked > 0 && paused < patience {
			failures, paused = min(failures, MostFailures-1), paused+max(asked, time.Second)
		}
		switch {
		case asked > longestPause:
			return fmt.Errorf("the server asks for a pause of %v: %w", asked, t.Err)
		case failures == MostFailures:
			return fmt.Errorf("giving up after %d attempts: %w", failures, t.Err)
		case asked > 0:
			p.pauseAll(asked)
		}
		store.Retried(ctx)
		pause = cmp.Or(p.FirstPause, 100*time.Millisecond) << (failures - 1)
		pause = pause/2 + rand.N(pause/2) // This parts the requests that one fault stopped together.
	}
}

var errStalled = errors.New("the server has sent nothing")

func (p *Policy) attempt(ctx context.Context, request func(*Attempt) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	a := &Attempt{Context: ctx, stall: cmp.Or(p.Stall, 30*time.Second)}
	a.watchdog = time.AfterFunc(a.stall, func() { cancel(errStalled) })
	defer a.watchdog.Stop()
	err := request(a)
	if err != nil && errors.Is(context.Cause(ctx), errStalled) {
		t, _ := errors.AsType[*Transient](err)
		return &Transient{Err: fmt.Errorf("%w for %v", errStalled, a.stall), Advanced: t != nil && t.Advanced}
	}
	return err
}

func (p *Policy) pauseAll(pause time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(pause); until.After(p.notBefore) {
		p.notBefore = until
	}
}

// wait pauses for some time, and for as long as the server has asked of all requests.
func (p *Policy) wait(ctx context.Context, pause time.Duration) error {
	for ctx.Err() == nil {
		p.mu.Lock()
		pause = max(pause, time.Until(p.notBefore))
		p.mu.Unlock()
		if pause <= 0 {
			return nil
		}
		select {
		case <-time.After(pause):
			pause = 0
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// rateLimitReset finds the seconds in a header such as Hugging Face's: RateLimit: "api";r=0;t=55.
var rateLimitReset = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`;\s*t\s*=\s*(\d+)`) })

// askedPause returns that of Retry-After (RFC 9110, section 10.2.3), or else until a rate limit is reset.
func askedPause(t *Transient) time.Duration {
	text := t.Header.Get("Retry-After")
	if date, err := http.ParseTime(text); err == nil {
		return time.Until(date)
	}
	if text == "" && t.Status == http.StatusTooManyRequests {
		if match := rateLimitReset().FindStringSubmatch(t.Header.Get("RateLimit")); match != nil {
			text = match[1]
		}
	}
	seconds, _ := strconv.ParseUint(text, 10, 32)
	return time.Duration(seconds) * time.Second
}
