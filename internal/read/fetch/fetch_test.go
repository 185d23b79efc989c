package fetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
)

// fileOf returns a file of random bytes, given the sizes of the pages of each column.
func fileOf(columns ...[]int) []byte {
	f, random := testfile.File{RowGroups: []testfile.RowGroup{nil}}, rand.NewChaCha8([32]byte{})
	for i, sizes := range columns {
		var chunk testfile.Chunk
		for _, size := range sizes {
			body := make([]byte, size)
			columntest.Must(random.Read(body))
			chunk.Pages = append(chunk.Pages, testfile.DataPage(parquet.Encodings.Plain, 1, body))
		}
		f.Schema = append(f.Schema, testfile.Required(string(rune('a'+i)), parquet.Types.ByteArray))
		f.RowGroups[0] = append(f.RowGroups[0], chunk)
	}
	return f.Bytes()
}

// checker is a Collector that compares each page with the file.
type checker struct {
	t     *testing.T
	q     backend.Queue
	file  []byte
	pages int
	ended bool
	err   error
}

func (c *checker) Add(page *pages.Page, stored []backend.Extent) bool {
	var parts [][]byte
	c.q.AwaitUploads()
	for _, e := range stored {
		parts = append(parts, backend.Read(c.q, e.Data, int(e.Size)))
	}
	if err := c.q.Wait(); err != nil || page.Page != c.pages || !bytes.Equal(bytes.Join(parts, nil), c.file[page.Body:][:page.StoredSize]) {
		c.t.Errorf("%v comes as number %d, or its bytes differ, or there is an error: %v", page.Place, c.pages, err)
	}
	c.pages++
	return true
}

func (c *checker) Skip(int64) { c.t.Error("a whole chunk has no gap") }

func (c *checker) End(err error) { c.ended, c.err = true, err }

// way says how to fetch a file.
type way struct {
	remote      bool
	columns     []int // or nil for all
	longestSpan int64 // or 0 for whole chunks
	mostPages   int
	read        func() error // comes before each read, unless nil
}

// fetch returns each column's checker, and the number of reads. The first read ends after the others.
func (w way) fetch(t *testing.T, device backend.Device, file []byte) (checkers []*checker, reads int32) {
	var calls atomic.Int32
	source := &store.Source{MayStall: w.read != nil, Read: func(_ context.Context, data []byte, offset int64) error {
		if calls.Add(1) == 1 {
			time.Sleep(5 * time.Millisecond)
		}
		if copy(data, file[offset:]); w.read != nil {
			return w.read()
		}
		return nil
	}}
	q := columntest.Must(device.Queue())
	defer q.Close()
	var chunks []*Chunk
	for i, planned := range columntest.Must(readtest.Ranges(file)[0].Chunks()) {
		if w.columns == nil || slices.Contains(w.columns, i) {
			c, to := new(Chunk), &checker{t: t, q: q, file: file}
			c.Init(source, &planned, to, &Options{PageSize: 1 << 30}, Limits{cmp.Or(w.longestSpan, 1<<30), cmp.Or(w.mostPages, 1<<30)})
			defer c.Release()
			chunks, checkers = append(chunks, c), append(checkers, to)
		}
	}
	readers := &Readers{Remote: w.remote}
	for slices.ContainsFunc(checkers, func(c *checker) bool { return !c.ended }) {
		var fetches [2]*Fetch // the second is requested before the first has arrived
		for order := range fetches {
			var spans []*Span
			for _, c := range chunks {
				if size := c.Want(0, 1); size > 0 {
					spans = c.Request(spans, size)
				}
			}
			if fetches[order] = readers.Fetch(t.Context(), order); spans != nil {
				fetches[order].Start(q, nil, spans)
			}
			fetches[order].Close()
		}
		for _, f := range fetches {
			f.Wait()
		}
		for _, c := range chunks {
			c.Collect()
		}
		q.AwaitUploads()
		if err := q.Wait(); err != nil {
			t.Error(err)
		}
		for _, f := range fetches {
			f.Release()
		}
	}
	return checkers, calls.Load()
}

// whole is fetch for a file whose columns have so many pages.
func (w way) whole(t *testing.T, device backend.Device, columns ...[]int) (reads int32) {
	t.Helper()
	checkers, reads := w.fetch(t, device, fileOf(columns...))
	for _, c := range checkers {
		if c.err != nil || c.pages != len(columns[0]) {
			t.Errorf("%+v: %d pages of %d, and %v", w, c.pages, len(columns[0]), c.err)
		}
	}
	return reads
}

func TestChunksThatTouchShareARead(t *testing.T) {
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		if reads := (way{columns: []int{0, 1, 3}}).whole(t, device, []int{10}, []int{0}, []int{1}, []int{5}); reads != 2 {
			t.Errorf("%d reads, want 2", reads)
		}
	})
}

func TestRemoteChunksShareARequestAcrossSmallGaps(t *testing.T) {
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		w := way{remote: true, columns: []int{0, 2, 4, 6}}
		// The first two, and then two for the long one and the last.
		if reads := w.whole(t, device, []int{10}, []int{50}, []int{50}, []int{requestGap}, []int{requestSize + 5}, []int{90}, []int{1}); reads != 3 {
			t.Errorf("%d requests, want 3", reads)
		}
	})
}

func TestPagesOfAnySizeAcrossReadsUploadsAndSpans(t *testing.T) {
	sizes := []int{0, 1, 1000, readSize - 1, readSize, backend.StagingSize - 1000, backend.StagingSize}
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		random := rand.New(rand.NewPCG(1, 2))
		for i, longestSpan := range []int64{0, 0, 1, 999, readSize, backend.StagingSize + 1} {
			columns := [][]int{make([]int, 4), make([]int, 4)}
			for page := range 8 {
				columns[page/4][page%4] = sizes[random.IntN(len(sizes))]
			}
			way{remote: i%3 == 0, longestSpan: longestSpan}.whole(t, device, columns...)
		}
	})
}

func TestASpanOfTooManyPagesIsRequestedAgain(t *testing.T) {
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		if reads := (way{mostPages: 10}).whole(t, device, slices.Repeat([]int{3000}, 100)); reads < 4 {
			t.Errorf("%d reads for five times as much as is parsed at once", reads)
		}
	})
}

func TestSourcesThatStallHoldUpNoOtherRead(t *testing.T) {
	const stalledReads = 100 // more than a GPU has pinned buffers
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		var waiting, running sync.WaitGroup
		closed := make(chan struct{})
		stalled := way{read: func() error {
			waiting.Done()
			<-closed
			return io.ErrClosedPipe
		}}
		waiting.Add(stalledReads)
		for range stalledReads {
			running.Go(func() {
				if checkers, _ := stalled.fetch(t, device, fileOf([]int{10})); !errors.Is(checkers[0].err, io.ErrClosedPipe) {
					t.Errorf("a stalled read ends with %v", checkers[0].err)
				}
			})
		}
		waiting.Wait()
		way{}.whole(t, device, []int{10})
		close(closed)
		running.Wait()
	})
}
