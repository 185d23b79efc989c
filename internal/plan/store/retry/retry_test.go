package retry

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

var errBusy = errors.New("busy")

// refusing returns a request that is refused so many times, with a header.
func refusing(times, status int, name, value string) func(*Attempt) error {
	return func(*Attempt) error {
		if times--; times < 0 {
			return nil
		}
		header := http.Header{}
		header.Set(name, value)
		return &Transient{Err: errBusy, Status: status, Header: header}
	}
}

func TestAllRequestsPauseForAsLongAsTheServerAsks(t *testing.T) {
	for _, header := range [][2]string{{"Retry-After", "55"}, {"Retry-After", "Sat, 01 Jan 2000 00:00:55 GMT"}, {"RateLimit", `"api";r=0;t=55`}} {
		synctest.Test(t, func(t *testing.T) {
			var p Policy
			start, other := time.Now(), make(chan time.Duration)
			time.AfterFunc(time.Second, func() {
				_ = p.Do(t.Context(), refusing(0, 0, "", ""))
				other <- time.Since(start)
			})
			err := p.Do(t.Context(), refusing(1, http.StatusTooManyRequests, header[0], header[1]))
			if own, other := time.Since(start), <-other; err != nil || own != 55*time.Second || other != own {
				t.Errorf("%v: the requests take %v and %v, with %v", header, own, other, err)
			}
		})
	}
}

func TestItGivesUpWithTheCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for words, request := range map[string]func(*Attempt) error{
			"6 attempts: busy":      refusing(MostFailures, http.StatusServiceUnavailable, "A", ""),
			"busy":                  refusing(1000, http.StatusTooManyRequests, "Retry-After", "1"),
			"pause of 1h0m0s: busy": refusing(1, http.StatusServiceUnavailable, "Retry-After", "3600"),
			"sent nothing for 30s":  func(a *Attempt) error { <-a.Done(); return a.Err() },
		} {
			if err := new(Policy).Do(t.Context(), request); err == nil || !strings.Contains(err.Error(), words) {
				t.Errorf("got %v, want %q", err, words)
			}
		}
	})
}

func TestPausesThatTheServerAsksForDoNotUseUpTheAttempts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if err := new(Policy).Do(t.Context(), refusing(20, http.StatusTooManyRequests, "Retry-After", "1")); err != nil {
			t.Error(err)
		}
	})
}

func TestAThrottledRequestGoesOnWhileOthersAreServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p Policy
		request := refusing(3*MostFailures, http.StatusServiceUnavailable, "A", "")
		if err := p.Do(t.Context(), func(a *Attempt) error { return errors.Join(p.Do(a, refusing(0, 0, "", "")), request(a)) }); err != nil {
			t.Error(err)
		}
	})
}

func TestASlowBodyIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := new(Policy).Do(t.Context(), func(a *Attempt) (err error) {
			for body := a.Watch(iotest.OneByteReader(strings.NewReader("slow"))); !errors.Is(err, io.EOF); time.Sleep(20 * time.Second) {
				_, err = body.Read(make([]byte, 8))
			}
			return a.Err()
		})
		if err != nil {
			t.Error(err)
		}
	})
}
