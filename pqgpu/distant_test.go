package pqgpu_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// counting has a bucket count its reads.
func counting(b *bucket) *atomic.Int64 {
	reads := new(atomic.Int64)
	b.before = func(context.Context, string, int64) error {
		reads.Add(1)
		return nil
	}
	return reads
}

func TestALimitOpensFewOfAStoresFiles(t *testing.T) {
	for offset, most := range map[int64]int{0: 16, 3 * 100: 128, 3*300 - 5: 300} {
		b, r := &bucket{objects: manyFiles(300)}, onCPU(t)
		if got := r.read(r.dataset(b, "t/"), pqgpu.WithOffset(offset), pqgpu.WithLimit(5)); got.numRows() != 5 || len(b.opened) != most {
			t.Errorf("%d rows after %d open %d files", got.numRows(), offset, len(b.opened))
		}
	}
}

func TestRowsTakeNoMoreRoundTripsThanRecords(t *testing.T) {
	b := &bucket{objects: map[string][]byte{"f": readtest.Counting(8, 25, 20_000).Bytes()}, delay: 200 * time.Millisecond}
	rows := 0
	for _, err := range pqgpu.Rows[struct{ N int64 }](t.Context(), onCPU(t).dataset(b, "f"), pqgpu.WithBackend(pqgpu.CPU)) {
		rows += columntest.Must(1, err)
	}
	if rows != 4_000_000 || b.depth > 3 {
		t.Errorf("%d rows take %d round trips", rows, b.depth)
	}
}

func TestTheCallerCapsTheRequestsOfAllReads(t *testing.T) {
	b := &bucket{objects: manyFiles(40), delay: time.Millisecond}
	d := columntest.Must(pqgpu.OpenDataset(t.Context(), b, all("t/"), pqgpu.WithMaxRequests(3)))
	var running sync.WaitGroup
	for range 3 {
		running.Go(func() { onCPU(t).read(d) })
	}
	if running.Wait(); b.most != 3 {
		t.Errorf("%d requests at once", b.most)
	}
}

func TestARequestThatNeverEndsHoldsUpNoRead(t *testing.T) {
	var requests atomic.Int32
	b := &bucket{objects: manyFiles(30), delay: 5 * time.Millisecond, before: func(ctx context.Context, _ string, _ int64) error {
		if requests.Add(1)%20 == 0 {
			<-ctx.Done()
		}
		return ctx.Err()
	}}
	eachBackend(t, func(t rig) {
		if got := t.read(t.dataset(b, "t/")); got.numRows() != 90 {
			t.Errorf("%d rows", got.numRows())
		}
	})
}

type user struct {
	ID  int64  `parquet:"id"`
	Key string `parquet:"key"`
}

func userOf(id int) user { return user{int64(id), fmt.Sprintf("%016x", uint64(id)*0x9E3779B97F4A7C15)} }

const usersInFile = 2000

// userFile has two row groups, with page indexes and bloom filters of some bytes.
func userFile(file int, bloomValues int64) []byte {
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(all(nullable("id", int64Type), nullable("key", stringType)), nil))
	for i := range usersInFile {
		u := userOf(file*usersInFile + i)
		b.Field(0).(*array.Int64Builder).Append(u.ID)
		b.Field(1).(*array.StringBuilder).Append(u.Key)
	}
	return written(b.NewRecordBatch(), parquet.WithMaxRowGroupLength(usersInFile/2), parquet.WithPageIndexEnabled(true), parquet.WithBatchSize(100),
		parquet.WithDataPageSize(800), parquet.WithDictionaryDefault(false), parquet.WithBloomFilterEnabledFor("key", true),
		parquet.WithBloomFilterNDV(bloomValues), parquet.WithBloomFilterFPP(1e-6))
}

func userFiles(files int, bloomValues int64) *bucket {
	b := &bucket{objects: map[string][]byte{}}
	for i := range files {
		b.objects[fmt.Sprintf("%02d", i)] = userFile(i, bloomValues)
	}
	return b
}

// lookUp finds a user by id and by key, and no user by another key.
func lookUp(t *testing.T, s pqgpu.Source, id int) {
	want := userOf(id)
	givesRows(onCPU(t), s, all(want), pqgpu.WithFilter(filter.Equal("id", want.ID)))
	givesRows(onCPU(t), s, all(want), pqgpu.WithFilter(filter.Equal("key", want.Key)))
	givesRows(onCPU(t), s, []user(nil), pqgpu.WithFilter(filter.Equal("key", want.Key+"x")))
}

func TestAWarmLookUpAsksOnlyForItsPages(t *testing.T) {
	for _, bloomValues := range all[int64](1000, 50_000) {
		b := userFiles(10, bloomValues)
		d := onCPU(t).dataset(b, ".")
		lookUp(t, d, 7777)
		b.before = func(_ context.Context, name string, offset int64) error {
			for _, group := range open(t, b.objects[name]).Metadata().RowGroups {
				for _, chunk := range group.Columns {
					if m := chunk.MetaData; name == "03" && offset >= m.DataPageOffset && offset < m.DataPageOffset+m.TotalCompressedSize {
						return nil
					}
				}
			}
			return fmt.Errorf("offset %d is in no page that is needed", offset)
		}
		lookUp(t, d, 7777)
	}
}

func TestLookUpsAreRightUnderAnyCacheAndAtOnce(t *testing.T) {
	b := userFiles(6, 20_000)
	for _, size := range all[int64](1, 20<<10, 100<<10, 1<<30) {
		cache := pqgpu.WithMetadataCache(pqgpu.NewMetadataCache(size))
		var running sync.WaitGroup
		for seed := range uint64(4) {
			d, r := columntest.Must(pqgpu.OpenDataset(t.Context(), b, all(fmt.Sprintf("0[0-%d]", 2+seed)), cache)), rand.New(rand.NewPCG(seed, 0))
			running.Go(func() {
				for range 20 {
					lookUp(t, d, r.IntN(3*usersInFile))
				}
			})
		}
		running.Wait()
	}
}

func TestOpeningAFolderAgainReadsOnlyWhatHasChanged(t *testing.T) {
	b, cache := &bucket{objects: manyFiles(5)}, pqgpu.WithMetadataCache(pqgpu.NewMetadataCache(1<<20))
	reads := counting(b)
	footersRead := func(from pqgpu.Store) int64 {
		reads.Store(0)
		columntest.Must(columntest.Must(pqgpu.OpenDataset(t.Context(), from, all("t/"), cache)).Schema(t.Context()))
		return reads.Load()
	}
	first := footersRead(b)
	b.objects["t/new"] = ids(0, 1)
	added := footersRead(b)
	b.version++
	rewritten := footersRead(b)
	if other := footersRead(&bucket{objects: b.objects, version: b.version, before: b.before}); first != 5 || added != 1 || rewritten != 6 || other != 6 {
		t.Errorf("%d footers at first, %d after a new file, %d after new versions, and %d in another store", first, added, rewritten, other)
	}
}

func TestASmallReadStartsNoGoroutine(t *testing.T) {
	f := open(t, userFile(0, 1000))
	started := []metrics.Sample{{Name: "/sched/goroutines-created:goroutines"}}
	runtime.GC()
	metrics.Read(started)
	before := started[0].Value.Uint64()
	for id := range 100 {
		lookUp(t, f, 7*id)
	}
	if metrics.Read(started); started[0].Value.Uint64()-before > 30 {
		t.Errorf("300 look-ups start %d", started[0].Value.Uint64()-before)
	}
}
