package pqgpu_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func TestShuffledRowsComeOnceAndResumeInAnyShard(t *testing.T) {
	eachBackend(t, func(t rig) {
		for seed := range uint64(map[bool]int{false: 40, true: 4}[t.emulated()]) {
			r, b, total := rand.New(rand.NewPCG(seed, 27)), &bucket{objects: map[string][]byte{}}, 0
			for part := range 1 + r.IntN(4) {
				events := newEvents(r, total, 3+r.IntN(300))
				b.objects[fmt.Sprintf("k=%d/%d", part%2, part)], total = eventFile(events, int64(10+r.IntN(200))), total+len(events)
			}
			d, world, size := t.dataset(b, "."), 1+r.IntN(4), 1+r.IntN(40)
			options := all(pqgpu.WithColumns("id"), pqgpu.WithBatchSize(size), all(deleting(0, 2), where("k = 0"), where("id != 5 and id < 400"), where("true"))[seed%4])
			inOrder, dropsLast := t.read(d, options...).firstColumn(), seed%3 > 0
			if options = append(options, pqgpu.WithShuffledRows(seed, int64(60+r.IntN(400)))); dropsLast {
				options = append(options, pqgpu.WithDropLast(), all(where("true"), pqgpu.WithShuffledRowGroups(seed))[seed%3-1])
			}
			var together []int64
			for rank := range world {
				own, want := append(slices.Clone(options), pqgpu.WithShard(rank, world)), (len(inOrder)+world-1-rank)/world
				if dropsLast {
					want = len(inOrder) / world / size * size
				}
				shard := t.read(d, own...).firstColumn()
				if together = append(together, shard...); len(shard) != want || columntest.Must(pqgpu.Count(t.Context(), d, own...)) != int64(want) {
					t.Fatalf("seed %d: shard %d of %d has %d of %d rows", seed, rank, world, len(shard), len(inOrder))
				}
				from := r.IntN(want/size+1) * size
				to := min(from+r.IntN(20)*size, want)
				own = append(own, pqgpu.WithOffset(int64(from)), pqgpu.WithLimit(int64(to-from)), pqgpu.WithoutStatistics(), pqgpu.WithMemoryLimit(1<<20))
				if got := (rig{t.T, pqgpu.CPU, backend.CPU()}).tryBatches(d, own...); got.err != nil || !slices.Equal(got.firstColumn(), shard[from:to]) {
					t.Errorf("seed %d: shard %d does not resume after %d rows: %v", seed, rank, from, got.err)
				}
			}
			slices.Sort(inOrder)
			slices.Sort(together)
			if len(slices.Compact(slices.Clone(together))) != len(together) || !dropsLast && !slices.Equal(together, inOrder) {
				t.Errorf("seed %d: the shards have other rows than the whole", seed)
			}
		}
	})
}

func TestShuffledRowsOfAnyType(t *testing.T) {
	eachBackend(t, func(t rig) {
		for seed := range uint64(map[bool]int{false: 60, true: 4}[t.emulated()]) {
			f := open(t, columntest.Must(randomfile.New(seed, 3000)).Bytes)
			options := all(pqgpu.WithRowPositions("position"), all(pqgpu.WithLargeOffsets(), pqgpu.WithStringViews(), pqgpu.WithBatchSize(100))[seed%3])
			inOrder := t.read(f, options...).rows()
			options = append(options, pqgpu.WithShuffledRows(seed, f.NumRows()/2+1))
			for _, got := range all(t.read(f, options...), t.tryBatches(f, options...)) {
				var want []any
				for _, record := range got.records {
					for _, position := range record.Column(int(record.NumCols()) - 1).(*array.Int64).Values() {
						want = append(want, inOrder[position])
					}
				}
				if err := randomfile.Compare(got.rows(), want); err != nil || got.err != nil || len(want) != len(inOrder) {
					t.Fatalf("seed %d: %d of %d rows: %v, %v", seed, len(want), len(inOrder), err, got.err)
				}
			}
		}
	})
}

func TestShuffledRowsNeverChange(t *testing.T) {
	eachBackend(t, func(t rig) {
		f := open(t, readtest.Counting(6, 1, 2).Bytes())
		whole, half := t.read(f, pqgpu.WithShuffledRows(0, 5)), t.read(f, pqgpu.WithShuffledRows(7, 100), where("n > 1"), pqgpu.WithShard(1, 2))
		if got := whole.json() + half.json(); got != "[1,3,7,8,2,11,10,6,9,0,4,5][11,7,4,10,9]" {
			t.Error(got)
		}
	})
}

// tokenFile has one row group and no offset index. Each row has its number, and a list that starts with it.
func tokenFile(rows int, properties ...parquet.WriterProperty) []byte {
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(all(nullable("n", int64Type), nullable("tokens", arrow.ListOf(int64Type))), nil))
	defer b.Release()
	r := rand.New(rand.NewPCG(1, 1))
	for row := range int64(rows) {
		b.Field(0).(*array.Int64Builder).Append(row)
		tokens := b.Field(1).(*array.ListBuilder)
		tokens.Append(true)
		for i, token := 0, row; i < 32; i, token = i+1, r.Int64() {
			tokens.ValueBuilder().(*array.Int64Builder).Append(token)
		}
	}
	return written(b.NewRecordBatch(), append(properties, parquet.WithDictionaryDefault(false), parquet.WithDataPageSize(8<<10), parquet.WithBatchSize(64))...)
}

func TestEveryBatchOfSortedDataIsFromAllOverItsRowGroup(t *testing.T) {
	const rows, parts = 40_000, 10
	r := onCPU(t)
	for _, codec := range all(compress.Codecs.Uncompressed, compress.Codecs.Snappy, compress.Codecs.Zstd) {
		for _, version := range all(parquet.DataPageV1, parquet.DataPageV2) {
			data := tokenFile(rows, parquet.WithCompression(codec), parquet.WithDataPageVersion(version))
			options := all(pqgpu.WithShuffledRows(1, rows/4), pqgpu.WithBatchSize(500))
			got := r.read(open(t, data), options...)
			for _, record := range got.records {
				var counts [parts]int
				tokens := record.Column(1).(*array.List)
				for i, n := range record.Column(0).(*array.Int64).Values() {
					counts[n*parts/rows]++
					if first, _ := tokens.ValueOffsets(i); tokens.ListValues().(*array.Int64).Value(int(first)) != n {
						t.Fatalf("row %d has the list of another", n)
					}
				}
				if slices.Min(counts[:]) < 20 || slices.Max(counts[:]) > 85 {
					t.Fatalf("a batch has %v rows of each tenth", counts)
				}
			}
			resumed := r.read(open(t, data), append(options, pqgpu.WithOffset(rows-600))...)
			if size := int64(rows * 33 * 8); got.stats.BytesDecompressed > size*3/2 || resumed.stats.BytesDecompressed > size*2/5 {
				t.Errorf("%v: of %d bytes, %d were decoded, and %d to resume", codec, size, got.stats.BytesDecompressed, resumed.stats.BytesDecompressed)
			}
		}
	}
}

func TestMistakesAboutShuffling(t *testing.T) {
	r, data := onCPU(t), tokenFile(20_000)
	f := open(t, data)
	small := r.try(f, pqgpu.WithShuffledRows(1, 20_000), pqgpu.WithMemoryLimit(4<<20))
	if mentions(t, as[*pqgpu.LimitError](t, small.err), "shuffle window of 20000 rows", "WithMemoryLimit"); small.numRows() > 0 {
		t.Error("rows came before the error")
	}
	mentions(t, r.try(f, pqgpu.WithBatchSize(10_000), pqgpu.WithDropLast(), pqgpu.WithMemoryLimit(4<<20)).err, "a batch of 10000 rows")
	mentions(t, r.try(f, pqgpu.WithShuffledRows(1, 0)).err, "window has 0 rows")
	mentions(t, r.try(f, pqgpu.WithDropLast()).err, "needs a batch size")
	_, err := r.dataset(&bucket{objects: map[string][]byte{"a": data}}, ".").Splits(t.Context(), 1, pqgpu.WithShuffledRows(1, 5))
	mentions(t, err, "WithShard")

	damaged := bytes.Clone(data)
	clear(damaged[len(data)/2:][:20_000])
	whole, cut := r.read(f, pqgpu.WithShuffledRows(1, 500)), r.try(open(t, damaged), pqgpu.WithShuffledRows(1, 500))
	if _ = as[*pqgpu.CorruptError](t, cut.err); !slices.Equal(cut.firstColumn(), whole.firstColumn()[:cut.numRows()]) {
		t.Error("the rows before the damage came in another order")
	}
	if cut = r.try(open(t, damaged), pqgpu.WithBatchSize(999), pqgpu.WithDropLast()); cut.err == nil || cut.numRows()%999 != 0 {
		t.Errorf("batches of %v came before %v", cut.sizes(), cut.err)
	}
}
