package pqgpu_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

var errUnlucky = errors.New("the store has failed")

// unreliable makes some of a bucket's reads late. If it fails, that is at one request, after which the others are slow.
func unreliable(seed uint64, fails bool) func(context.Context, string, int64) error {
	var mu sync.Mutex
	r := rand.New(rand.NewPCG(seed, 1))
	left := r.IntN(40)
	return func(ctx context.Context, _ string, _ int64) error {
		mu.Lock()
		left--
		delay, turn := time.Duration(max(r.IntN(20)-16, 0))*time.Millisecond, left
		mu.Unlock()
		if fails && turn == -1 {
			return errUnlucky
		} else if fails && turn < -1 {
			delay = 20 * time.Millisecond
		}
		select {
		case <-time.After(delay):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// combination is some options, and the ids that they must give.
func (t rig) combination(r *rand.Rand, d *pqgpu.Dataset, events []event) (options []pqgpu.ReadOption, want []int64) {
	if r.IntN(2) == 0 {
		options = append(options, pqgpu.WithShuffledRowGroups(r.Uint64()))
	}
	want = t.read(d, options...).firstColumn()
	if from := r.Int64N(int64(len(events))); r.IntN(3) == 0 && options == nil {
		to := from + r.Int64N(int64(len(events)))
		options, want = append(options, pqgpu.WithRows(from, to)), want[from:min(int(to), len(want))]
	}
	choices := conditions(r, len(events))
	if c := choices[r.IntN(len(choices))]; c.text != "" {
		options, want = append(options, where(c.text)), slices.DeleteFunc(want, func(id int64) bool { return !c.holds(events[id]) })
	} else if world := 1 + r.IntN(4); len(want) > 0 {
		rank, part := r.IntN(world), func(i int) int { return len(want)/world*i + min(len(want)%world, i) }
		options, want = append(options, pqgpu.WithShard(rank, world)), want[part(rank):part(rank+1)]
	}
	if offset := r.IntN(len(want) + 2); r.IntN(3) == 0 {
		options, want = append(options, pqgpu.WithOffset(int64(offset))), want[min(offset, len(want)):]
	}
	if limit := r.IntN(len(want) + 2); r.IntN(3) == 0 {
		options, want = append(options, pqgpu.WithLimit(int64(limit))), want[:min(limit, len(want))]
	}
	for _, option := range all(
		pqgpu.WithBatchSize(1+r.IntN(300)), pqgpu.WithMemoryLimit(4<<10<<r.IntN(12)), pqgpu.WithMemoryBudget(pqgpu.NewMemoryBudget(64<<10<<r.IntN(8))),
		pqgpu.WithDictionaries("kind"), pqgpu.WithStringViews(), pqgpu.WithoutStatistics(), pqgpu.WithUTF8Validation(),
	) {
		if r.IntN(3) == 0 {
			options = append(options, option)
		}
	}
	return options, want
}

func TestOptionsCombineOverAStoreThatStallsAndFails(t *testing.T) {
	eachBackend(t, func(t rig) {
		for seed := range t.seeds() {
			r, objects := rand.New(rand.NewPCG(seed, 23)), map[string][]byte{}
			var events []event
			for part := range 1 + r.IntN(4) {
				more := newEvents(r, len(events), 1+r.IntN(400))
				for i := range more {
					more[i].part = part
				}
				objects[fmt.Sprintf("part=%d/f", part)], events = eventFile(more, int64(10+r.IntN(200))), append(events, more...)
			}
			plain := t.dataset(&bucket{objects: objects}, ".")
			rows := t.read(plain).rows()
			options, want := t.combination(r, plain, events)
			d := t.dataset(&bucket{objects: objects, before: unreliable(seed, seed%3 == 0)}, ".")
			read := t.try
			if t.backend == pqgpu.GPU && seed%2 == 0 {
				read = t.tryBatches
			}
			got := read(d, options...)
			if errors.Is(got.err, errUnlucky) {
				want, got.err = want[:min(got.numRows(), len(want))], nil
			}
			wanted := make([]any, len(want))
			for i, id := range want {
				wanted[i] = rows[id]
			}
			if err := errors.Join(got.err, randomfile.Compare(got.rows(), wanted)); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
	})
}
