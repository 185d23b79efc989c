//go:build linux || darwin

package hostmem

import "golang.org/x/sys/unix"

// regionSize is address space. A page of it takes memory only once it is written.
const regionSize = 256 << 20

func reserve(size int64) ([]byte, error) {
	return unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
}

// If these fail the memory stays, which harms no read.
func discard(pages []byte)  { _ = unix.Madvise(pages, unix.MADV_DONTNEED) }
func release(region []byte) { _ = unix.Munmap(region) }
