package fetch_test

import (
	"bytes"
	"cmp"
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
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/internal/read/account"
	"github.com/pqgpu/parquet-gpu/internal/read/fetch"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/read/tuning"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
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

// way says how to fetch a file.
type way struct {
	latency   time.Duration // of its link, or 0 if it has none
	columns   []int         // or nil for all
	roundSize int64         // or 0 for whole chunks
	read      func() error  // comes before each read, unless nil
}

// slowFile has a latency, and its first read after the footer's ends after the others.
type slowFile struct {
	way
	data  []byte
	calls atomic.Int32
}

func (f *slowFile) ReadAt(data []byte, offset int64) (int, error) {
	if time.Sleep(f.latency); f.calls.Add(1) == 2 {
		time.Sleep(5 * time.Millisecond)
	}
	if f.read != nil && f.calls.Load() > 1 {
		return 0, f.read()
	}
	return copy(data, f.data[offset:]), nil
}

// fetch compares each page with the file. It returns how many each column has, and the number of reads.
func (w way) fetch(t *testing.T, device backend.Device, data []byte) (counts []int, reads int32, err error) {
	planned, file := &readtest.Ranges(data)[0], &slowFile{way: w, data: data}
	source := store.SourceOf(file, int64(len(data)), 0)
	columntest.Must(0, source.Read(t.Context(), make([]byte, 4), 0))
	if planned.File.Source = source; w.latency == 0 && w.read == nil {
		source.Link = nil
	}
	if tree := planned.File.Tree; w.columns != nil {
		tree.Leaves = slices.DeleteFunc(tree.Leaves, func(l *schema.Leaf) bool { return !slices.Contains(w.columns, l.Column) })
	}
	memory := account.Open(1<<30, nil)
	options := &fetch.Options{Limits: limit.Default, Allocator: hostmem.PooledInHeap, Stats: new(plan.Stats)}
	queue, r := fetch.NewQueue(kerneltest.Context(t), options, memory.Grant()), columntest.Must(fetch.NewRange(planned, nil))
	defer func() {
		queue.Close()
		if r.Release(); memory.Used() != 0 {
			t.Errorf("%d bytes are still counted", memory.Used())
		}
	}()
	counts = make([]int, len(r.Chunks))
	queue.Add(r, device, cmp.Or(w.roundSize, 1<<30), 1<<30)
	for column := range r.Chunks {
		for ended := false; !ended; {
			request := r.Next(column)
			if request == nil {
				queue.Add(r, device, w.roundSize, 1<<30)
				continue
			}
			if !request.HasArrived() {
				<-columntest.Must(queue.Start(request))
				if _, err := queue.Arrived(request); err != nil {
					return nil, 0, err
				}
			}
			compare(t, device, &request.Run, counts[column], data)
			counts[column], ended = counts[column]+len(request.Entries), request.Ends
			r.Reached(column, int64(counts[column]))
			request.Release()
		}
	}
	return counts, file.calls.Load() - 1, nil
}

// compare holds a run that follows some pages against its file.
func compare(t *testing.T, device backend.Device, run *measure.Run, before int, file []byte) {
	q := columntest.Must(device.Queue(kerneltest.Context(t)))
	defer q.Close()
	q.AwaitUploads()
	for i, e := range run.Entries {
		var parts [][]byte
		left := int64(e.StoredSize)
		for k := 0; i == 0 && k < len(run.Start); k++ {
			parts, left = append(parts, backend.Read(q, run.Start[k].Data, int(run.Start[k].Size))), left-run.Start[k].Size
		}
		parts = append(parts, backend.Read(q, e.Data, int(left)))
		if err := q.Wait(); err != nil || int(e.Number) != before+i || !bytes.Equal(bytes.Join(parts, nil), file[e.Next-int64(e.StoredSize):e.Next]) {
			t.Errorf("page %d comes as number %d, or its bytes differ, or there is an error: %v", e.Number, before+i, err)
		}
	}
	if err := cmp.Or(q.Wait(), run.Err); err != nil {
		t.Error(err)
	}
}

// whole is fetch for a file whose columns have so many pages.
func (w way) whole(t *testing.T, device backend.Device, columns ...[]int) (reads int32) {
	t.Helper()
	counts, reads, err := w.fetch(t, device, fileOf(columns...))
	if err != nil || slices.ContainsFunc(counts, func(n int) bool { return n != len(columns[0]) }) {
		t.Errorf("%+v: %v pages of %d, and %v", w, counts, len(columns[0]), err)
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

func TestDistantChunksShareARequestAcrossSmallGaps(t *testing.T) {
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		w := way{latency: 2 * time.Millisecond, columns: []int{0, 2, 4, 6}}
		if reads := w.whole(t, device, []int{10}, []int{50}, []int{50}, []int{9 << 20}, []int{500}, []int{90}, []int{1}); reads != 2 {
			t.Errorf("%d requests, want 2", reads)
		}
	})
}

func TestPagesOfAnySizeAcrossCallsUploadsAndRounds(t *testing.T) {
	call := tuning.WayOver(nil).Call
	sizes := []int{0, 1, 1000, int(call) - 1, int(call), backend.StagingSize - 1000, backend.StagingSize}
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		random := rand.New(rand.NewPCG(1, 2))
		for i, roundSize := range []int64{0, 0, 1, 999, call, backend.StagingSize + 1} {
			columns := [][]int{make([]int, 4), make([]int, 4)}
			for page := range 8 {
				columns[page/4][page%4] = sizes[random.IntN(len(sizes))]
			}
			way{latency: time.Duration(i%2) * time.Millisecond, roundSize: roundSize}.whole(t, device, columns...)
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
				if _, _, err := stalled.fetch(t, device, fileOf([]int{10})); !errors.Is(err, io.ErrClosedPipe) {
					t.Errorf("a stalled read ends with %v", err)
				}
			})
		}
		waiting.Wait()
		way{}.whole(t, device, []int{10})
		close(closed)
		running.Wait()
	})
}

func TestLifetimesDouble(t *testing.T) {
	for longer, want := range map[float64]uint8{-5: 0, 0: 0, 1: 1, 9: 1, 10: 2, 19: 2, 20: 3, 39: 3, 40: 4} {
		if got := fetch.Lifetime(longer, 10); got != want {
			t.Errorf("%v rows longer: got %d, want %d", longer, got, want)
		}
	}
}
