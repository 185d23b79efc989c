package cuda

import (
	"errors"
	"testing"
	"unsafe"
)

// The product makes neither call. The docs tell users to, so these tests hold its memory to that.
var (
	cuMemcpyPeerAsync     = declare("cuMemcpyPeerAsync")
	cuPointerGetAttribute = declare("cuPointerGetAttribute")
)

// Where there is one GPU, it is its own peer.
func TestAPeerCopyNeedsNoAccessToThePool(t *testing.T) {
	d, s := openStream(t)
	count, err := Count()
	must(t, err)
	peer, err := open(count - 1)
	must(t, err)
	peerStream, err := peer.NewStream()
	must(t, err)
	const want = "abcdefgh"
	src, srcErr := s.Alloc(int64(len(want)))
	dst, dstErr := peerStream.Alloc(int64(len(want)))
	must(t, errors.Join(srcErr, dstErr, peerStream.Sync(), s.Upload(src, []byte(want))))

	must(t, s.call(cuMemcpyPeerAsync, uintptr(dst), peer.context, uintptr(src), d.context, uintptr(len(want)), s.handle))
	got := make([]byte, len(want))
	must(t, errors.Join(s.Sync(), peerStream.Download(got, dst), peerStream.Sync()))
	if string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
	must(t, errors.Join(s.Free(src), peerStream.Free(dst), peerStream.Sync(), peerStream.Close(), peer.release()))
}

func TestAnAddressWithinAnAllocationLeadsToThePool(t *testing.T) {
	const attributePoolHandle = 17 // CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE
	d, s := openStream(t)
	addr, err := s.Alloc(256)
	must(t, errors.Join(err, s.Sync()))
	var pool uintptr
	must(t, d.call(cuPointerGetAttribute, uintptr(unsafe.Pointer(&pool)), attributePoolHandle, uintptr(addr+64)))
	if pool != d.pool {
		t.Errorf("the pool is %#x, want %#x", pool, d.pool)
	}
	must(t, s.Free(addr))
}
