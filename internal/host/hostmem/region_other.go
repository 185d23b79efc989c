//go:build !linux && !darwin

package hostmem

// Here regions are on Go's heap after all, and go back only whole, so they are small.
const regionSize = 16 << 20

func reserve(size int64) ([]byte, error) { return make([]byte, size), nil }
func discard([]byte)                     {}
func release([]byte)                     {}
