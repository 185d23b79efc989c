package pqgpu_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// isNoEnd fails the test unless there is an error with some words that cannot be taken for the end.
func isNoEnd(t testing.TB, err error, words ...string) {
	t.Helper()
	if mentions(t, err, words...); errors.Is(err, io.EOF) || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got the error %v, want one that matches io.ErrUnexpectedEOF and not io.EOF", err)
	}
}

func TestAContextCancelledWithEOFIsNotTheEnd(t *testing.T) {
	data := readtest.Counting(50, 1, 100).Bytes()
	eachBackend(t, func(t rig) {
		d := t.dataset(&bucket{objects: map[string][]byte{"f": data}}, "f")
		for _, s := range all[source](open(t, data), d) {
			ctx, cancel := context.WithCancelCause(t.Context())
			r := columntest.Must(s.Records(ctx, pqgpu.WithBackend(t.backend)))
			for r.Next() {
				cancel(io.EOF)
			}
			isNoEnd(t, r.Err(), "EOF")
			r.Release()
			_, err := s.Records(ctx)
			isNoEnd(t, err, "EOF")
			_, err = d.Splits(ctx, 1)
			isNoEnd(t, err, "EOF")
			cancel(nil)
		}
	})
}

func TestAStoresErrorThatWrapsEOFKeepsItsCause(t *testing.T) {
	errLost := &fs.PathError{Op: "get", Path: "the wire", Err: io.EOF}
	r := rig{T: t, backend: pqgpu.CPU}
	for failing := range int32(2) { // the footer, and then the pages
		var calls atomic.Int32
		b := &bucket{objects: map[string][]byte{"f": ids(0, 3)}, before: func(context.Context, string, int64) error {
			if calls.Add(1) > failing {
				return fmt.Errorf("connection lost: %w", errLost)
			}
			return nil
		}}
		err := r.try(r.dataset(b, "f")).err
		if isNoEnd(t, err, "connection lost"); !errors.Is(err, errLost) || as[*fs.PathError](t, err).Path != "f" {
			t.Errorf("%v hides its cause or its file", err)
		}
	}
}

func TestAFileOverwrittenInPlaceIsErrChanged(t *testing.T) {
	original, shifted := readtest.Counting(40, 1, 100), readtest.Counting(41, 1, 100)
	shifted.RowGroups = shifted.RowGroups[1:]
	eachBackend(t, func(t rig) {
		for name, data := range map[string][]byte{"the same layout": shifted.Bytes(), "another": readtest.Counting(20, 3, 77).Bytes()} {
			path := original.Write(t)
			columntest.Must(0, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Minute)))
			f := columntest.Must(pqgpu.Open(t.Context(), path))
			r := columntest.Must(f.Records(t.Context(), pqgpu.WithBackend(t.backend), inParts))
			for first := true; r.Next(); first = false {
				if first {
					w := columntest.Must(os.OpenFile(path, os.O_WRONLY, 0))
					columntest.Must(w.Write(data))
					columntest.Must(0, w.Close())
				}
			}
			if !errors.Is(r.Err(), pqgpu.ErrChanged) {
				t.Errorf("%s: got %v", name, r.Err())
			}
			r.Release()
			columntest.Must(0, f.Close())
		}
	})
}

func TestAnOpenFileThatIsReplacedReadsAsItWas(t *testing.T) {
	path := readtest.Counting(1, 1, 2).Write(t)
	f := columntest.Must(pqgpu.Open(t.Context(), path))
	defer f.Close()
	columntest.Must(0, os.Rename(readtest.Counting(1, 1, 5).Write(t), path))
	rig{T: t, backend: pqgpu.CPU}.gives(f, "[0,1]")
}

// slow counts the reads that are running, each of which takes a while.
type slow struct {
	io.ReaderAt
	running, calls atomic.Int32
}

func (s *slow) ReadAt(data []byte, offset int64) (int, error) {
	s.calls.Add(1)
	s.running.Add(1)
	defer s.running.Add(-1)
	time.Sleep(10 * time.Millisecond)
	return s.ReaderAt.ReadAt(data, offset)
}

func TestNoReadAtRunsAfterClose(t *testing.T) {
	data := readtest.Counting(200, 1, 100).Bytes()
	eachBackend(t, func(t rig) {
		s := &slow{ReaderAt: bytes.NewReader(data)}
		f := columntest.Must(pqgpu.OpenReader(t.Context(), s, int64(len(data))))
		r := columntest.Must(f.Records(t.Context(), pqgpu.WithBackend(t.backend), inParts))
		var reading sync.WaitGroup
		reading.Go(func() {
			for r.Next() {
				continue
			}
		})
		for s.running.Load() == 0 {
			time.Sleep(time.Millisecond)
		}
		columntest.Must(0, f.Close())
		running, calls := s.running.Load(), s.calls.Load()
		reading.Wait()
		more := r.Next()
		if r.Release(); more || !errors.Is(r.Err(), fs.ErrClosed) || running > 0 || s.calls.Load() > calls {
			t.Errorf("%d reads were running, and %d more began; the read gave %v", running, s.calls.Load()-calls, r.Err())
		}
	})
}
