package pqgpu_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// varied returns row groups of four rows that take most steps of a read: on the device
// and on the host, flat and nested, whole pages and parts.
func varied(groups int) testfile.File {
	list := ints(1, 2, 3).WithRep(1, 0, 1, 0, 0, 0).WithDef(3, 3, 3, 0, 1, 3)
	group := testfile.RowGroup{
		{Codec: codecs.Snappy, Pages: all(testfile.DictionaryPage("a", "bc"), testfile.IndexPage(1, 1, 0).WithDef(1, 1, 0, 1), strs("d").WithDef(1, 1))},
		{Codec: codecs.Brotli, Pages: all(ints(1), ints(2, 3, 4))},
		{Pages: all(list)},
	}
	return testfile.File{Schema: all(maybeText, number, numberList), RowGroups: slices.Repeat(all(group), groups)}
}

// inParts makes a read of varied take many rounds and batches.
var inParts = pqgpu.WithMemoryLimit(2 << 10)

// eachWithFaults is eachBackend, and then checks that no goroutine is left and that the
// backend still reads.
func eachWithFaults(t *testing.T, test func(t rig)) {
	t.Helper()
	eachBackend(t, func(t rig) {
		t.run("faults", test)
		t.recovered()
	})
}

func (t rig) recovered() {
	t.Helper()
	stacks := make([]byte, 1<<20)
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(time.Millisecond) {
		running := string(stacks[:runtime.Stack(stacks, true)])
		if !strings.Contains(running, "/internal/read/") && !strings.Contains(running, "/internal/host/parallel.") {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("goroutines are left:\n%s", running)
		}
	}
	t.expect(varied(1).Bytes(), `["bc",null,"a","d"] [1,2,3,4] [[1,2],null,[],[3]]`)
}

// startsWith fails the test unless a read's rows are the first of those wanted, and all
// of them if it has no error.
func (t rig) startsWith(got result, want []any) {
	t.Helper()
	rows := got.rows()
	if got.err != nil {
		want = want[:min(len(rows), len(want))]
	}
	if err := randomfile.Compare(rows, want); err != nil {
		t.Fatalf("with the error %v: %v", got.err, err)
	}
}

// faulty lets a fault stand in for one call of ReadAt.
type faulty struct {
	io.ReaderAt
	countdown atomic.Int64
	fault     func(data []byte) (int, error)
}

func (f *faulty) ReadAt(data []byte, offset int64) (int, error) {
	n, err := f.ReaderAt.ReadAt(data, offset)
	if f.countdown.Add(-1) == 0 {
		return f.fault(data)
	}
	return n, err
}

func TestEachReadAtFailsInTurn(t *testing.T) {
	errDisk := errors.New("the disk is on fire")
	faults := map[string]func([]byte) (int, error){
		"on fire":         func([]byte) (int, error) { return 0, errDisk },
		"is on fire":      func(data []byte) (int, error) { return len(data), errDisk },
		"unexpected EOF":  func(data []byte) (int, error) { clear(data); return len(data) - 1, nil },
		"EOF":             func(data []byte) (int, error) { clear(data); return 0, io.EOF },
		"connection lost": func([]byte) (int, error) { return 0, fmt.Errorf("connection lost: %w", io.EOF) },
	}
	data := varied(2).Bytes()
	eachWithFaults(t, func(t rig) {
		want := t.read(open(t, data)).rows()
		for words, fault := range faults {
			for n := int64(1); ; n++ {
				source := &faulty{ReaderAt: bytes.NewReader(data), fault: fault}
				source.countdown.Store(n)
				f, err := pqgpu.OpenReader(t.Context(), source, int64(len(data)))
				got := result{err: err}
				if err == nil {
					got = t.try(f, inParts)
				}
				if t.startsWith(got, want); source.countdown.Load() > 0 {
					break
				}
				if errors.Is(got.err, io.EOF) {
					t.Errorf("%v may be taken for the end", got.err)
				}
				if words != "EOF" || n == 1 {
					mentions(t, got.err, words)
				} else if code := as[*pqgpu.CorruptError](t, got.err).Code; code != pages.FileTruncated {
					t.Errorf("an early end gives %v", code)
				}
			}
		}
	})
}

func TestReadAtThatPanicsInTheReadersGoroutine(t *testing.T) {
	data := varied(2).Bytes()
	eachWithFaults(t, func(t rig) {
		source := &faulty{ReaderAt: bytes.NewReader(data), fault: func([]byte) (int, error) { panic("no disk") }}
		f := columntest.Must(pqgpu.OpenReader(t.Context(), source, int64(len(data))))
		source.countdown.Store(1)
		mentions(t, t.try(f).err, "no disk")
	})
}

func TestFileTruncatedDuringTheRead(t *testing.T) {
	file := varied(40)
	_, offsets := file.Build()
	eachWithFaults(t, func(t rig) {
		path := file.Write(t)
		f := columntest.Must(pqgpu.Open(t.Context(), path))
		defer f.Close()
		r := columntest.Must(f.Records(t.Context(), pqgpu.WithBackend(t.backend), pqgpu.WithAllocator(t.allocator()), inParts))
		defer r.Release()
		rows := int64(0)
		for ; r.Next(); rows += r.RecordBatch().NumRows() {
			if rows == 0 {
				if err := os.Truncate(path, offsets[30][0][0]); err != nil {
					t.Fatal(err)
				}
			}
		}
		if !errors.Is(r.Err(), pqgpu.ErrChanged) || rows > 4*30 {
			t.Errorf("%d rows, and then %v", rows, r.Err())
		}
	})
}

func TestThingsThatAreNotParquetSayWhatTheyAre(t *testing.T) {
	good := varied(1).Bytes()
	for words, content := range map[string][]byte{"empty": {}, "cut short": good[:len(good)-1], "CSV": []byte("a,b\n1,2\n"), "folder": nil} {
		path := filepath.Join(t.TempDir(), "data.parquet")
		var err error
		if content == nil {
			err = os.Mkdir(path, 0o700)
		} else {
			err = os.WriteFile(path, content, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		_, err = pqgpu.Open(t.Context(), path)
		mentions(t, as[*pqgpu.CorruptError](t, err), words)
		mentions(t, err, path)
	}
}

func TestReadStoppedAfterEachBatchKeepsItsRecords(t *testing.T) {
	errBored := errors.New("bored")
	data := varied(3).Bytes()
	eachWithFaults(t, func(t rig) {
		whole := t.read(open(t, data), inParts)
		for taken := range whole.records {
			for _, cause := range all(errBored, fs.ErrClosed, nil) {
				ctx, cancel := context.WithCancelCause(t.Context())
				f := open(t, data)
				r := columntest.Must(f.Records(ctx, pqgpu.WithBackend(t.backend), pqgpu.WithAllocator(t.allocator()), inParts))
				got := result{schema: r.Schema(), err: errBored}
				for len(got.records) < taken && r.Next() {
					r.RecordBatch().Retain()
					t.keep(&got, r.RecordBatch())
				}
				if errors.Is(cause, errBored) {
					cancel(cause)
				} else if cause != nil {
					_ = f.Close() // It has nothing to close that could fail.
				}
				if cause != nil && (r.Next() || !errors.Is(r.Err(), cause)) {
					t.Errorf("stopped by %v after %d batches, the reader gives %v", cause, taken, r.Err())
				}
				r.Release()
				cancel(nil)
				t.startsWith(got, whole.rows())
			}
		}
	})
}

func TestCancellationDuringEachReadAt(t *testing.T) {
	data := varied(2).Bytes()
	eachWithFaults(t, func(t rig) {
		for n := int64(1); ; n++ {
			ctx, cancel := context.WithCancel(t.Context())
			source := &faulty{ReaderAt: bytes.NewReader(data), fault: func(data []byte) (int, error) {
				cancel()
				return len(data), nil
			}}
			f := columntest.Must(pqgpu.OpenReader(ctx, source, int64(len(data))))
			source.countdown.Store(n)
			r := columntest.Must(f.Records(ctx, pqgpu.WithBackend(t.backend), pqgpu.WithAllocator(t.allocator()), inParts))
			for r.Next() { // Only the error matters.
			}
			r.Release()
			if cancel(); source.countdown.Load() > 0 {
				return
			}
			if !errors.Is(r.Err(), context.Canceled) {
				t.Fatalf("cancelled in call %d, the reader gives %v", n, r.Err())
			}
		}
	})
}
