package backend_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/emulator"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

func TestPartsOfAPlanAreAlignedApartAndZeroedInReusedMemory(t *testing.T) {
	sizes := []int{0, 1, 63, 64, 65, 0, 1000, 5}
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		for _, isolate := range []bool{false, false, true} {
			kerneltest.Check(t, backend.Checks{Isolate: isolate})
			r := kerneltest.New(t, device)
			var plan backend.Plan
			plain, zeroed := make([]kernel.Ptr[byte], len(sizes)), make([]kernel.Ptr[byte], len(sizes))
			for i, size := range sizes {
				backend.Reserve(&plan, &plain[i], int64(size))
				backend.ReserveZeroed(&plan, &zeroed[i], int64(size))
			}
			block := columntest.Must(plan.Commit(r))
			for i, size := range sizes {
				r.Write(plain[i], bytes.Repeat([]byte{byte(i + 1)}, size))
			}
			for i, size := range sizes {
				padded := (size + backend.Alignment - 1) / backend.Alignment * backend.Alignment
				switch {
				case plain[i] == 0 || zeroed[i] == 0 || (plain[i]|zeroed[i])%backend.Alignment != 0:
					t.Errorf("parts of %d bytes are at %#x and %#x", size, plain[i], zeroed[i])
				case !bytes.Equal(kerneltest.Get(r, plain[i], size), bytes.Repeat([]byte{byte(i + 1)}, size)):
					t.Errorf("another part overlaps that of %d bytes", size)
				case !bytes.Equal(kerneltest.Get(r, zeroed[i], padded), make([]byte, padded)):
					t.Errorf("the zeroed part of %d bytes is not zero", size)
				}
				r.Write(zeroed[i], bytes.Repeat([]byte{0xff}, padded)) // for the next round to find
			}
			r.Finish()
			block.Release()
		}
	})
}

func TestCopiesOnBothSidesOfAStagingSize(t *testing.T) {
	data := make([]byte, 2*backend.StagingSize+1)
	columntest.Must(rand.NewChaCha8([32]byte{}).Read(data))
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		r := kerneltest.New(t, device)
		for _, size := range []int{0, 1, backend.StagingSize, backend.StagingSize + 1, len(data)} {
			uploaded, filled := kerneltest.Put(r, data[:size]...), kerneltest.Alloc[byte](r, size)
			if err := r.Fill(filled, size, func(dst []byte) error { copy(dst, data); return nil }); err != nil {
				t.Fatal(err)
			}
			first, second := backend.Read(r, uploaded, size), kerneltest.Get(r, filled, size)
			if !bytes.Equal(first, data[:size]) || !bytes.Equal(second, data[:size]) {
				t.Errorf("%d bytes came back changed", size)
			}
		}
	})
}

func TestManySmallReadsAtAnyAlignment(t *testing.T) {
	data := make([]byte, backend.StagingSize+20_000)
	random := rand.NewChaCha8([32]byte{})
	columntest.Must(random.Read(data))
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		r, sizes := kerneltest.New(t, device), rand.New(random)
		src := kerneltest.Put(r, data...)
		var got [][]byte
		for at := 0; at < len(data); at += len(got[len(got)-1]) {
			got = append(got, backend.Read(r, src.Add(int64(at)), min(sizes.IntN(20_000), len(data)-at)))
		}
		if r.Finish(); !bytes.Equal(bytes.Join(got, nil), data) {
			t.Errorf("%d reads came back changed", len(got))
		}
	})
}

func TestABufferIsNotReusedBeforeItsCopy(t *testing.T) {
	want := make([]byte, 251) // more uploads than a ring has buffers
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		r := kerneltest.New(t, device)
		dst := kerneltest.Alloc[byte](r, len(want))
		for i := range want {
			want[i] = byte(i)
			if err := backend.Upload(r, dst.Add(int64(i)), want[i:i+1]); err != nil {
				t.Fatal(err)
			}
		}
		if got := kerneltest.Get(r, dst, len(want)); !bytes.Equal(got, want) {
			t.Errorf("got %v", got)
		}
	})
}

func TestWorkInTurnPinsNoMoreMemory(t *testing.T) {
	if !emulator.Active() {
		t.Skip("skipped: only the emulator counts pinned memory")
	}
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		r, data := kerneltest.New(t, device), make([]byte, backend.StagingSize)
		dst := kerneltest.Alloc[byte](r, len(data))
		var warm emulator.Counts
		for round := range 20 {
			if err := backend.Upload(r, dst, data); err != nil {
				t.Fatal(err)
			}
			kerneltest.Get(r, dst, 1)         // in a compute stream
			kerneltest.Get(r, dst, len(data)) // through the ring
			if round <= 1 {
				warm = emulator.Live()
			} else if live := emulator.Live(); live != warm {
				t.Fatalf("round %d holds %+v, and the one before %+v", round, live, warm)
			}
		}
	})
}

func TestAStagingBufferThatNeverComesHoldsUpNoOtherQueue(t *testing.T) {
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		stalled, r := kerneltest.New(t, device), kerneltest.New(t, device)
		defer columntest.Must(device.Stage(kerneltest.Alloc[byte](stalled, 1), 1, false)).Return()
		dst := kerneltest.Alloc[byte](r, 1)
		r.Write(dst, []byte{7})
		if got := kerneltest.Get(r, dst, 1); got[0] != 7 {
			t.Errorf("got %d", got[0])
		}
	})
}

func TestBlockLivesAsLongAsOneThatKeepsIt(t *testing.T) {
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		r := kerneltest.New(t, device)
		var plan backend.Plan
		var word kernel.Ptr[uint32]
		backend.Reserve(&plan, &word, 1)
		kept, keeper := columntest.Must(plan.Commit(r)), columntest.Must(new(backend.Plan).Commit(r))
		defer keeper.Release()
		keeper.Keep(kept)
		kept.Release()
		backend.Write(r, word, []uint32{7})
		if got := kerneltest.Get(r, word, 1)[0]; got != 7 {
			t.Errorf("read %d", got)
		}
	})
}
