//go:build !purego

package nesting

// atLeast returns a bit for each level that is at least some level. All are below 128.
//
//go:noescape
func atLeast(levels *[block]uint8, least uint32) uint64
