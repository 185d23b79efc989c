package fetch

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
)

// lateStart counts its reads, and answers the one at offset 0 after the others.
type lateStart struct {
	io.ReaderAt
	calls atomic.Int32
}

func (s *lateStart) ReadAt(data []byte, offset int64) (int, error) {
	if s.calls.Add(1); offset == 0 {
		time.Sleep(20 * time.Millisecond)
	}
	return s.ReaderAt.ReadAt(data, offset)
}

// fetchRanges checks that pairs of an offset and a size are seen in order and reach
// the device. It returns the number of reads.
func fetchRanges(t *testing.T, device backend.Device, remote bool, ranges ...[2]int64) int32 {
	last := ranges[len(ranges)-1]
	file := make([]byte, last[0]+last[1])
	columntest.Must(rand.NewChaCha8([32]byte{}).Read(file))
	source := &lateStart{ReaderAt: bytes.NewReader(file)}
	from := SourceOf(source)
	from.mayStall = remote

	spans, seen := make([]*Span, len(ranges)), make([][]byte, len(ranges))
	for i, r := range ranges {
		spans[i] = &Span{Source: from, Offset: r[0], Size: r[1], See: func(data []byte) { seen[i] = append(seen[i], data...) }}
		t.Cleanup(func() { spans[i].Block.Release() })
	}
	q := columntest.Must(device.Queue())
	defer q.Close()
	reads := (&Readers{Remote: remote}).Fetch(t.Context())
	reads.Start(q, spans)
	if err := reads.Wait(); err != nil {
		t.Fatal(err)
	}
	for i, span := range spans {
		arrived, want := backend.Read(q, span.Data, int(span.Size)), file[span.Offset:][:span.Size]
		if err := q.Wait(); err != nil || !bytes.Equal(arrived, want) || !bytes.Equal(seen[i], want) {
			t.Errorf("range %v: the bytes differ, or there is an error: %v", ranges[i], err)
		}
	}
	return source.calls.Load()
}

func TestSpansThatTouchShareARead(t *testing.T) {
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		if calls := fetchRanges(t, device, false, [2]int64{4, 10}, [2]int64{14, 0}, [2]int64{14, 7}, [2]int64{22, 5}); calls != 2 {
			t.Errorf("%d reads, want 2", calls)
		}
	})
}

func TestPiecesThatArriveOutOfOrderAreSeenInOrder(t *testing.T) {
	const long = 2*backend.PieceSize + 1
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		fetchRanges(t, device, false, [2]int64{0, long}, [2]int64{long, 1}, [2]int64{long + 9, shareSize - 2}, [2]int64{2 * long, 3})
	})
}

func TestSpansOfAnySizeAcrossSharesAndPieces(t *testing.T) {
	sizes := []int64{0, 1, 1000, shareSize - 1, shareSize, backend.PieceSize - 1000, backend.PieceSize}
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		random := rand.New(rand.NewPCG(1, 2))
		for round := range 10 {
			ranges, at := make([][2]int64, 8), int64(0)
			for i := range ranges {
				ranges[i] = [2]int64{at + random.Int64N(2), sizes[random.IntN(len(sizes))]}
				at = ranges[i][0] + ranges[i][1]
			}
			fetchRanges(t, device, round%3 == 0, ranges...)
		}
	})
}

func TestRemoteSpansShareARequestAcrossSmallGaps(t *testing.T) {
	const far = 100 + requestGap + 1
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		near := [][2]int64{{0, 0}, {4, 10}, {50, 50}, {far, 3}, {far + 1, requestSize + 5}, {far + requestSize + 99, 1}}
		// The first two, the one that the next overlaps, and two for the long one and the last.
		if calls := fetchRanges(t, device, true, near...); calls != 4 {
			t.Errorf("%d requests, want 4", calls)
		}
	})
}

// stalled answers no read until it is closed.
type stalled struct {
	closed  chan struct{}
	waiting atomic.Int32
}

func (s *stalled) ReadAt([]byte, int64) (int, error) {
	s.waiting.Add(1)
	<-s.closed
	return 0, io.ErrClosedPipe
}

func TestSourcesThatStallHoldUpNoOtherRead(t *testing.T) {
	const stalledReads = 100 // more than a GPU has pinned buffers
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		source := &stalled{closed: make(chan struct{})}
		var running sync.WaitGroup
		defer running.Wait()
		defer close(source.closed)
		for range stalledReads {
			running.Go(func() {
				q, span := columntest.Must(device.Queue()), Span{Source: SourceOf(source), Size: 10}
				reads := new(Readers).Fetch(t.Context())
				reads.Start(q, []*Span{&span})
				if err := reads.Wait(); !errors.Is(err, io.ErrClosedPipe) {
					t.Errorf("a stalled read ends with %v", err)
				}
				q.Close()
				span.Block.Release()
			})
		}
		for deadline := time.Now().Add(time.Minute); source.waiting.Load() < stalledReads; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("only %d reads reach their source", source.waiting.Load())
			}
		}
		fetchRanges(t, device, false, [2]int64{1, 10})
	})
}
