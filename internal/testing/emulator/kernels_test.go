package emulator_test

import (
	"runtime"
	"slices"
	"sync"
	"testing"
)

func (r *rig) mustEqual(got, want []uint64) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Fatalf("got  %#x\nwant %#x", got, want)
	}
}

func TestFreshMemoryIsPoisoned(t *testing.T) {
	r := newRig(t, 0)
	for range 100 { // enough for the heap to reuse a slot
		addr, err := r.stream.Alloc(8)
		r.must(err)
		r.mustEqual(r.words(addr, 1), []uint64{poisonWord})
		r.must(r.stream.Zero(addr, 8))
		r.must(r.stream.Free(addr))
	}
	r.mustEqual(r.run("fresh_shared", 2, 1, job{}, 2), []uint64{poisonWord, poisonWord})
}

func TestAsynchronousCopiesLandAtTheirWait(t *testing.T) {
	r := newRig(t, 0)
	in := r.upload([]byte{1, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 3})
	r.mustEqual(r.run("pipeline", 1, 1, job{In: in}, 6),
		[]uint64{poisonWord, poisonWord, 1, poisonWord, 1, 3<<32 | 2})
}

func TestIntegerBuiltins(t *testing.T) {
	r := newRig(t, 0)
	in := r.upload([]uint32{0x33221100, 0x77225544})
	r.mustEqual(r.run("integers", 1, 1, job{In: in, N: 40}, 10), []uint64{
		0x22554433, 0x33221100, 0x44332211, 0x77225544, // funnel shifts by 40: wrapped or clamped
		0x77225500, 0x008844cc, 0x00ff0000, 0x33221100 * 0x77225544 >> 32, 32, 0x33221100,
	})
}

// meetingResults is what a thread of test_meetings reports when live threads take part.
func meetingResults(blocks, threads, live, block, thread uint64) []uint64 {
	lane, warpStart := thread%32, thread&^31
	present := uint64(1)<<min(32, live-warpStart) - 1
	from := func(lane, shift uint64) uint64 {
		if present>>lane&1 == 0 {
			return poisonWord
		}
		return (block*threads + warpStart + lane) << shift
	}
	choose := func(condition bool, yes, no uint64) uint64 {
		if condition {
			return yes
		}
		return no
	}
	inBlock := choose(live > 33, 1, 0)
	inWarp := choose(warpStart == 32, inBlock, 0)
	return []uint64{
		from(3, 40), from(choose(lane < 2, lane, lane-2), 0),
		from(choose(lane%8 == 7, lane, lane+1), 0), from(lane^1, 0),
		0xaaaaaaaa & present, live / 2, inWarp, 1 - inWarp, 0x11111111 << (lane % 4) & present,
		inBlock, 1 - inBlock, blocks,
	}
}

func TestMeetingsWithPartialWarpsAndExitedThreads(t *testing.T) {
	r := newRig(t, 0)
	const blocks, results = 3, 12
	for _, shape := range [][2]uint64{{1, 1}, {32, 32}, {45, 45}, {128, 33}, {128, 77}, {1024, 1024}} {
		threads, live := shape[0], shape[1]
		got := r.run("meetings", blocks, int(threads), job{N: int64(live)}, int(blocks*threads*results))
		for block := range uint64(blocks) {
			for thread := range live {
				r.mustEqual(got[(block*threads+thread)*results:][:results],
					meetingResults(blocks, threads, live, block, thread))
			}
		}
	}
}

func TestWarpThatPollsForAnother(t *testing.T) {
	r := newRig(t, 0)
	r.must(r.launch("poll", 1, 96, job{}))
}

// Each collection signals the process's threads, and some of them are on a fiber's stack.
func TestLaunchesDuringGarbageCollection(t *testing.T) {
	stop := make(chan struct{})
	var collector sync.WaitGroup
	defer collector.Wait()
	defer close(stop)
	collector.Go(func() {
		for {
			select {
			case <-stop:
				return
			default:
				runtime.GC()
			}
		}
	})
	t.Run("devices", func(t *testing.T) {
		for i := range 8 {
			t.Run("", func(t *testing.T) {
				t.Parallel()
				r := newRig(t, i%2)
				n := 5000 + i
				for thread, got := range r.run("rotate", 2, 64, job{N: int64(n)}, 64) {
					r.mustEqual([]uint64{got}, []uint64{uint64(thread+n) % 32})
				}
			})
		}
	})
}

// One operation is a shuffle by a whole warp.
func BenchmarkShuffle(b *testing.B) {
	newRig(b, 0).run("rotate", 1, 32, job{N: int64(b.N)}, 32)
}

// One operation is a block of 128 threads that make two accesses each.
func BenchmarkBlock(b *testing.B) {
	r := newRig(b, 0)
	r.run("load1", b.N, 128, job{In: r.alloc(1)}, 1)
}
