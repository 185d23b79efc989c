package bits

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/emulator"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

type move struct {
	skew                         int
	srcOffset, dstOffset, length int64
}

// putExact is kerneltest.PutSkewed with no padding: the allocation ends with the
// data. A read past it fails on the CPU, on the emulator and under memcheck.
func putExact(t *testing.T, r *kerneltest.Rig, data []byte, skew int) kernel.Ptr[byte] {
	t.Helper()
	data = append(make([]byte, skew), data...)
	gpu, _ := backend.CUDA(r.Device())
	if gpu == nil {
		start := kernel.Map(data)
		t.Cleanup(func() { kernel.Unmap(start) })
		return start.Add(int64(skew))
	}
	stream, err := gpu.NewStream()
	if err != nil {
		t.Fatal(err)
	}
	start, err := stream.Alloc(int64(len(data)))
	t.Cleanup(func() {
		if err := errors.Join(stream.Free(start), stream.Close()); err != nil {
			t.Error(err)
		}
	})
	if err := errors.Join(err, stream.Upload(start, data), stream.Sync()); err != nil {
		t.Fatal(err)
	}
	return kernel.Ptr[byte](start).Add(int64(skew))
}

// checkMoves runs all moves in one launch, from unpadded input into garbage.
func checkMoves(t *testing.T, r *kerneltest.Rig, moves []move) {
	t.Helper()
	rng := rand.New(rand.NewPCG(2, 2))
	var jobs []RepackJob
	got, want := make([][]byte, len(moves)), make([][]byte, len(moves))
	for i, m := range moves {
		data := randomBytes(rng, Size(m.srcOffset+m.length))
		want[i] = make([]byte, (m.dstOffset+m.length+511)/512*64)
		for at := range m.length {
			to := m.dstOffset + at
			want[i][to/8] |= bit(data, m.srcOffset+at) << (to % 8)
		}
		dst := kerneltest.Put(r, bytes.Repeat([]byte{0xff}, len(want[i]))...)
		jobs = AppendRepack(jobs, dst, m.dstOffset, putExact(t, r, data, m.skew), m.srcOffset, m.length)
		got[i] = backend.Read(r, dst, len(want[i]))
	}
	backend.Run(r, Repack, jobs)
	r.Finish()
	for i, m := range moves {
		if !bytes.Equal(got[i], want[i]) {
			t.Errorf("%+v: wrong bits", m)
		}
	}
}

func TestRepackUnpaddedInputBetweenAnyOffsets(t *testing.T) {
	var moves []move
	for _, length := range lengths {
		for _, srcOffset := range []int64{0, 1, 7, 8, 67} {
			for _, dstOffset := range []int64{0, 3, 64, 511} {
				moves = append(moves, move{len(moves) % 9, srcOffset, dstOffset, length})
			}
		}
	}
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) { checkMoves(t, r, moves) })
}

// The last word that is loaded whole comes nearest to the end of the input at
// some one alignment and length, so this tries them all.
func TestRepackEndsAtEveryPlaceInAWord(t *testing.T) {
	var moves []move
	for start := range int64(64) {
		for _, length := range []int64{184, 191, 192, 193, 255} {
			moves = append(moves, move{int(start / 8), start % 8, 0, length})
		}
	}
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) { checkMoves(t, r, moves) })
}

func TestRepackAcrossTiles(t *testing.T) {
	moves := []move{
		{0, 5, tileBits - 1, 2},
		{1, 0, tileBits, 100},
		{2, 3, 2*tileBits + 9, 0},
		{3, tileBits + 3, tileBits + 70, tileBits},
	}
	for i, length := range longLengths {
		moves = append(moves, move{i, int64(3 * i), 0, length}, move{7, 6, 13, length})
	}
	eachGrid(t, func(t *testing.T, r *kerneltest.Rig) { checkMoves(t, r, moves) })
}

// The tests above prove that Repack stays inside its input only if a stray read
// would fail them.
func TestReadingOneBytePastExactInputIsCaught(t *testing.T) {
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		if r.Device().IsGPU() && !emulator.Active() {
			t.Skip("a real GPU shows a stray read only under compute-sanitizer")
		}
		src := putExact(t, r, make([]byte, 21), 0)
		backend.Run(r, Repack, AppendRepack(nil, kerneltest.Alloc[byte](r, 64), 0, src, 0, 21*8+1))
		if r.Wait() == nil {
			t.Error("a job that is one bit longer than its input ran without an error")
		}
	})
}

func BenchmarkRepack(b *testing.B) {
	benchmark(b, Repack, func(dst, src kernel.Ptr[byte], size int64) []RepackJob {
		return AppendRepack(nil, dst, 0, src, 11, 8*size-11)
	})
}
