//go:build !linux || !(amd64 || arm64) || nogpu

package decompress

import (
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"
)

func measureNvcomp(b *testing.B, _ compress.Compression, _ []sample) {
	b.Skip("skipped: this build cannot use a GPU")
}
