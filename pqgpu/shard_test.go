package pqgpu_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func (r result) firstColumn() (values []int64) {
	for _, record := range r.records {
		values = append(values, record.Column(0).(*array.Int64).Values()...)
	}
	return values
}

func TestShardsAreEqualAndResumeAndHaveEachRowOnce(t *testing.T) {
	eachBackend(t, func(t rig) {
		for seed := range uint64(map[bool]int{false: 24, true: 4}[t.emulated()]) {
			r, b, total := rand.New(rand.NewPCG(seed, 18)), &bucket{objects: map[string][]byte{}}, 0
			for part := range 1 + r.IntN(4) {
				events := newEvents(r, total, 3+r.IntN(300))
				b.objects[fmt.Sprintf("k=%d/%d", part%2, part)], total = eventFile(events, int64(10+r.IntN(100))), total+len(events)
			}
			d, world := t.dataset(b, "."), 1+r.IntN(5)
			options, decoded := all(pqgpu.WithColumns("id"), all(deleting(0, 2), where("k = 0"), where("id != 5 and id < 400"), pqgpu.WithBatchSize(7))[seed%4]), seed%4 == 2
			inOrder := t.read(d, options...).firstColumn()
			if seed%3 > 0 {
				options = append(options, pqgpu.WithShuffledRowGroups(seed))
			}
			var together []int64
			for rank := range world {
				own := append(slices.Clone(options), pqgpu.WithShard(rank, world))
				shard := t.read(d, own...).firstColumn()
				if together = append(together, shard...); !decoded && len(shard) != (len(inOrder)+world-1-rank)/world {
					t.Errorf("seed %d: shard %d of %d has %d of %d rows", seed, rank, world, len(shard), len(inOrder))
				}
				taken := r.IntN(len(shard) + 1)
				own = append(own, pqgpu.WithOffset(int64(taken)))
				if !slices.Equal(t.read(d, own...).firstColumn(), shard[taken:]) || len(t.readSplits(b, 1000, own...)) != len(shard)-taken {
					t.Errorf("seed %d: shard %d does not resume after %d rows", seed, rank, taken)
				}
			}
			if !slices.Equal(together, t.read(d, options...).firstColumn()) || !slices.Equal(slices.Sorted(slices.Values(together)), slices.Sorted(slices.Values(inOrder))) {
				t.Errorf("seed %d: the shards have other rows than the whole", seed)
			}
		}
	})
}

func TestAShuffleNeverChanges(t *testing.T) {
	r, f := rig{T: t, backend: pqgpu.CPU}, open(t, readtest.Counting(6, 1, 2).Bytes())
	r.gives(f, "[4,5,0,1,8,9,10,11,6,7,2,3]", pqgpu.WithShuffledRowGroups(0))
	r.gives(f, "[4,5,8,9,10,11,6,7,2,3]", pqgpu.WithShuffledRowGroups(0), where("n > 1"))
	if r.read(f, pqgpu.WithShuffledRowGroups(1)).json() == r.read(f, pqgpu.WithShuffledRowGroups(0)).json() {
		t.Error("the seed makes no difference")
	}
	mentions(t, r.try(f, pqgpu.WithShard(2, 2)).err, "rank 2 in a world of 2")
	mentions(t, r.try(f, pqgpu.WithOffset(-1)).err, "offset is -1")
}

func TestResumingReadsNoPageBeforeItsRow(t *testing.T) {
	r, f := rig{T: t, backend: pqgpu.CPU}, open(t, readtest.Counting(4, 50, 2000).Bytes())
	if s := r.gives(f, "[199999]", pqgpu.WithShard(0, 2), pqgpu.WithOffset(199_999)).stats; s.Pages != 1 || s.BytesRead > 2*8*2000 {
		t.Errorf("%+v", s)
	}
}

func TestBatchesAreJoinedFromRowsThatAFilterAndAWindowHaveCut(t *testing.T) {
	file := fromJSON(`[{"n":0},{},{"n":2},{}]`, nullable("n", int64Type))
	eachBackend(t, func(t rig) {
		d := t.dataset(&bucket{objects: map[string][]byte{"a": file, "b": file}}, ".")
		t.gives(d, "[null,2,null,0,null]", where("n != 9 or n is null"), pqgpu.WithoutStatistics(), pqgpu.WithOffset(1), pqgpu.WithLimit(5), pqgpu.WithBatchSize(100))
	})
}
