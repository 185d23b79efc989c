package prune

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/host/noteof"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

const (
	// maxRead bounds one index. A real one takes some tens of bytes for a page.
	maxRead = 64 << 20
	// maxGap is the most unwanted bytes that are read to save a request.
	maxGap = 16 << 10
	// maxParallel is the most requests at once.
	maxParallel = 16
)

// reads gathers small reads, to make few of them and all at once.
type reads struct {
	r        io.ReaderAt
	fileSize int64
	wanted   []wantedRange
}

type wantedRange struct {
	footer.Bytes
	use func([]byte)
}

func newReads(f *footer.File, r io.ReaderAt) *reads {
	return &reads{r: r, fileSize: f.Meta.GetSourceFileSize()}
}

// want has finish call use with some bytes, unless the file cannot hold them.
func (r *reads) want(b footer.Bytes, use func([]byte)) {
	if b.Offset > 0 && b.Size > 0 && b.Size <= maxRead && b.Size <= r.fileSize-b.Offset {
		r.wanted = append(r.wanted, wantedRange{b, use})
	}
}

// finish reads in rounds, until no use wants more.
func (r *reads) finish() error {
	for len(r.wanted) > 0 {
		round := r.wanted
		r.wanted = nil
		if err := r.serve(round); err != nil {
			return err
		}
	}
	return nil
}

// request is one read, for ranges that lie close together.
type request struct {
	footer.Bytes
	ranges []wantedRange
	data   []byte
	err    error
}

func coalesce(ranges []wantedRange) (requests []*request) {
	slices.SortFunc(ranges, func(a, b wantedRange) int { return cmp.Compare(a.Offset, b.Offset) })
	var last *request
	for _, w := range ranges {
		if last == nil || w.Offset > last.End()+maxGap {
			last = &request{Bytes: w.Bytes}
			requests = append(requests, last)
		}
		last.Size, last.ranges = max(last.Size, w.End()-last.Offset), append(last.ranges, w)
	}
	return requests
}

func (r *reads) serve(ranges []wantedRange) error {
	for requests := range slices.Chunk(coalesce(ranges), maxParallel) {
		var running sync.WaitGroup
		for _, q := range requests[1:] {
			running.Go(func() { q.read(r.r) })
		}
		requests[0].read(r.r)
		running.Wait()
		for _, q := range requests {
			if q.err != nil {
				return q.err
			}
			for _, w := range q.ranges {
				w.use(q.data[w.Offset-q.Offset:][:w.Size])
			}
		}
	}
	return nil
}

func (q *request) read(r io.ReaderAt) {
	q.data = make([]byte, q.Size)
	if _, err := io.ReadFull(io.NewSectionReader(r, q.Offset, q.Size), q.data); err != nil {
		q.err = fmt.Errorf("reading %d bytes of page indexes or bloom filters at offset %d: %w", q.Size, q.Offset, noteof.Error(err))
	}
}

// Meter counts the bytes that are read of any files, and bounds how many reads are made at once.
type Meter struct {
	bytes *atomic.Int64
	slots chan struct{}
}

// NewMeter returns a meter that adds to a count.
func NewMeter(bytes *atomic.Int64) *Meter { return &Meter{bytes, make(chan struct{}, store.Requests)} }

// Of returns a file under the meter.
func (m *Meter) Of(file io.ReaderAt) io.ReaderAt { return metered{file, m} }

type metered struct {
	io.ReaderAt
	*Meter
}

func (m metered) ReadAt(data []byte, offset int64) (int, error) {
	m.slots <- struct{}{} // Those who hold one return when the context ends.
	defer func() { <-m.slots }()
	m.bytes.Add(int64(len(data)))
	return m.ReaderAt.ReadAt(data, offset)
}
