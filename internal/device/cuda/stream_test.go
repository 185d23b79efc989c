package cuda

import (
	"bytes"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestCopiesThroughPinnedMemoryAndTwoStreams(t *testing.T) {
	d, first := openStream(t)
	_, second := openStream(t)
	pinned, pinnedErr := d.AllocPinned(8)
	ready, readyErr := d.NewEvent()
	addr, addrErr := first.Alloc(8)
	must(t, errors.Join(pinnedErr, readyErr, addrErr))

	must(t, first.Upload(addr, []byte("abcdefgh")))
	must(t, first.Copy(addr+5, addr, 3))
	must(t, first.Zero(addr+1, 2))
	must(t, first.Record(ready))
	must(t, second.Wait(ready))
	must(t, second.Download(pinned, addr))
	must(t, second.Free(addr))
	must(t, second.Record(ready))
	must(t, ready.Sync())
	if want := "a\x00\x00deabc"; string(pinned) != want {
		t.Errorf("got %q, want %q", pinned, want)
	}
	must(t, errors.Join(ready.Close(), d.FreePinned(pinned[:0])))
}

func TestAnEventIsDoneOnlyAfterItsCopy(t *testing.T) {
	d, s := openStream(t)
	pinned, pinnedErr := d.AllocPinned(1 << 20)
	copied, copiedErr := d.NewEvent()
	addr, addrErr := s.Alloc(1 << 20)
	must(t, errors.Join(pinnedErr, copiedErr, addrErr))
	last := &pinned[len(pinned)-1]
	*last = 1
	must(t, errors.Join(s.Zero(addr, 1<<20), s.Download(pinned, addr), s.Record(copied)))
	for deadline := time.Now().Add(time.Minute); !copied.Done(); {
		if time.Now().After(deadline) {
			t.Fatal("the event is never done")
		}
	}
	if *last != 0 {
		t.Error("the event is done, and its copy is not")
	}
	must(t, errors.Join(copied.Close(), s.Free(addr), d.FreePinned(pinned)))
}

func TestFreesComeAfterTheWorkOfAnyStream(t *testing.T) {
	const size = 8 << 20
	d, s := openStream(t)
	pinned, pinnedErr := d.AllocPinned(size)
	addr, addrErr := s.Alloc(size)
	must(t, errors.Join(pinnedErr, addrErr, s.Zero(addr, size)))
	for _, bytes := range []int64{0, mostPendingBytes + 1} {
		seen := make(chan byte, 1)
		pinned[size-1] = 1
		must(t, s.Download(pinned, addr))
		d.FreeAfterWork(bytes, func() { seen <- pinned[size-1] })
		if bytes <= mostPendingBytes { // Beyond that the call itself waits.
			d.AwaitFrees()
		}
		if len(seen) == 0 {
			t.Errorf("%d bytes are not freed yet", bytes)
		}
		if <-seen != 0 {
			t.Errorf("%d bytes were freed before the copy", bytes)
		}
	}
	must(t, errors.Join(s.Free(addr), d.FreePinned(pinned)))
}

func TestNoBytesAndNoBlocks(t *testing.T) {
	d, s := openStream(t)
	addr, addrErr := s.Alloc(0)
	pinned, pinnedErr := d.AllocPinned(0)
	must(t, errors.Join(addrErr, pinnedErr, s.Upload(addr, pinned), s.Download(pinned, addr),
		s.Copy(addr, addr, 0), s.Zero(addr, 0), s.Launch("any", 0, 32, addr, 0),
		s.Free(addr), d.FreePinned(pinned)))
}

func TestOneStreamFromManyGoroutines(t *testing.T) {
	_, s := openStream(t)
	var group sync.WaitGroup
	for i := range 64 {
		group.Go(func() {
			want, got := bytes.Repeat([]byte{byte(i)}, 100+i), make([]byte, 100+i)
			for range 20 {
				clear(got)
				addr, err := s.Alloc(int64(len(want)))
				err = errors.Join(err, s.Upload(addr, want), s.Download(got, addr), s.Free(addr), s.Sync())
				if err != nil || !bytes.Equal(got, want) {
					t.Errorf("goroutine %d got %v, error %v", i, got, err)
					return
				}
			}
		})
	}
	group.Wait()
}

func TestUseAfterClose(t *testing.T) {
	d, live := openStream(t)
	s, streamErr := d.NewStream()
	e, eventErr := d.NewEvent()
	must(t, errors.Join(streamErr, eventErr, s.Close(), s.Close(), e.Close(), e.Close()))
	if s.Sync() == nil || e.Sync() == nil || live.Record(e) == nil {
		t.Error("a closed stream or event was accepted")
	}
}

func TestOnlyTimersKeepTime(t *testing.T) {
	d, s := openStream(t)
	start, startErr := d.NewTimer()
	end, endErr := d.NewTimer()
	plain, plainErr := d.NewEvent()
	addr, addrErr := s.Alloc(1 << 20)
	must(t, errors.Join(startErr, endErr, plainErr, addrErr))
	must(t, errors.Join(s.Record(start), s.Zero(addr, 1<<20), s.Record(end), s.Record(plain), s.Sync()))
	if elapsed, err := end.Since(start); err != nil || elapsed <= 0 {
		t.Errorf("got %v, error %v", elapsed, err)
	}
	if _, err := plain.Since(start); err == nil {
		t.Error("an event that is no timer gave a time")
	}
	must(t, errors.Join(start.Close(), end.Close(), plain.Close(), s.Free(addr)))
}

func TestLaunchUnknownKernel(t *testing.T) {
	_, s := openStream(t)
	err := s.Launch("no_such_kernel", 1, 32, 0, 0)
	if err == nil || !strings.Contains(err.Error(), "no_such_kernel: cuModuleGetFunction") {
		t.Errorf("got %v", err)
	}
}

// One operation is the cheapest call that needs the context.
func BenchmarkCall(b *testing.B) {
	_, s := openStream(b)
	b.ReportAllocs()
	for b.Loop() {
		if err := s.Sync(); err != nil {
			b.Fatal(err)
		}
	}
}
