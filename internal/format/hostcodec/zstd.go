package hostcodec

import (
	"sync"

	"github.com/klauspost/compress/zstd"
)

// maxZstdWindow is the largest that the reference encoder writes. It costs no
// memory, because the output serves as the window.
const maxZstdWindow = 1 << 31

var zstdDecoders sync.Pool

// decodeZstd defines which inputs are valid: the kernels in stages/zstd follow it, also
// where it is stricter or more lenient than RFC 8878.
func decodeZstd(dst, src []byte) (int, error) {
	decoder, ok := zstdDecoders.Get().(*zstd.Decoder)
	if !ok {
		var err error
		decoder, err = zstd.NewReader(nil,
			zstd.WithDecoderConcurrency(1), // starts no goroutine, so needs no Close
			zstd.WithDecodeAllCapLimit(true),
			zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return 0, err
		}
	}
	defer zstdDecoders.Put(decoder)
	out, err := decoder.DecodeAll(src, dst[:0])
	// DecodeAll appends, so it does not promise to stay in dst. When it has,
	// this copy of a slice onto itself returns at once.
	copy(dst, out)
	return len(out), err
}
