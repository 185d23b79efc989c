package hostmem

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/host/recycle"
)

func (p *pool) filled(t *testing.T, size int64, with byte) (data []byte, free func()) {
	data, free, err := p.get(size)
	if err != nil {
		t.Fatal(err)
	}
	memory.Set(data, with)
	return data, free
}

func TestBuffersNeverOverlapAndAllGoBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pool
		var frees []func()
		random := rand.New(rand.NewPCG(1, 2))
		for i := range 1000 {
			data, free := p.filled(t, small+1+random.Int64N(200<<10), byte(i))
			frees = append(frees, func() {
				if bytes.Count(data, []byte{byte(i)}) != len(data) {
					t.Errorf("buffer %d has changed", i)
				}
				free()
			})
			if at := random.IntN(40); at < len(frees) {
				frees[at]()
				frees = slices.Delete(frees, at, at+1)
			}
			time.Sleep(recycle.Period / 100)
		}
		for _, free := range frees {
			free()
		}
		time.Sleep(3 * recycle.Period)
		synctest.Wait()
		if len(p.regions) > 0 || p.trimming {
			t.Errorf("%d regions are left", len(p.regions))
		}
	})
}

func TestLightUseAfterABurstKeepsOnlyItsOwnPages(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("skipped: only Linux zeroes discarded pages at once")
	}
	synctest.Test(t, func(t *testing.T) {
		var p pool
		burst, free := p.filled(t, 8<<20, 1)
		free()
		for range 10 {
			_, free := p.filled(t, 1<<20, 2)
			free()
			time.Sleep(recycle.Period / 4)
		}
		if burst[0] != 2 || slices.Max(burst[1<<20:]) != 0 {
			t.Error("the pages in use are gone, or the others are not")
		}
		time.Sleep(3 * recycle.Period)
	})
}

func TestNewBufferIsAlignedAndPaddedWithZeros(t *testing.T) {
	for _, size := range []int{1, small + 1, 40_001, 1<<20 + 3} {
		for range 50 {
			buffer := NewBuffer(memory.NewGoAllocator(), size)
			all := buffer.Buf()
			if buffer.Len() != size || uintptr(unsafe.Pointer(&all[0]))%alignment != 0 || slices.Max(all[size:]) != 0 {
				t.Fatalf("%d bytes of %d at %p", buffer.Len(), size, &all[0])
			}
			memory.Set(all, 0xa5)
		}
	}
}
