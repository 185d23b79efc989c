//go:build !amd64 || purego

package hostmem

// Copy is the built-in copy, for buffers that do not overlap and are in no near cache.
func Copy(dst, src []byte) int { return copy(dst, src) }
