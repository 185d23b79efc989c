//go:build !amd64 || purego

package hostcodec

import "github.com/golang/snappy"

// decodeSnappy does not use klauspost/compress, whose Snappy decoder also takes
// S2's extensions. The kernel rejects those, and the backends must agree.
func decodeSnappy(dst, src []byte) (int, error) {
	// Decode would allocate whatever length the input claims.
	n, err := snappy.DecodedLen(src)
	if err == nil && n == len(dst) {
		_, err = snappy.Decode(dst, src)
	}
	return n, err
}
