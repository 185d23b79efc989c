package fuzz

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/format/hostcodec"
)

// FuzzPagePrefix compresses some text, and holds any prefix of that to the text's. It also takes the text for compressed bytes.
func FuzzPagePrefix(f *testing.F) {
	r, text := rand.New(rand.NewPCG(1, 1)), []byte(nil)
	for range 3000 {
		text = append(text, bytes.Repeat([]byte{byte(r.Int()), byte(r.IntN(3))}, 1+r.IntN(1<<r.IntN(7)))...)
	}
	f.Add(text, uint16(30_000), uint16(9000))
	f.Add(text[:500], uint16(499), uint16(20))
	f.Fuzz(func(t *testing.T, text []byte, wanted, stored uint16) {
		for _, id := range []compress.Compression{compress.Codecs.Uncompressed, compress.Codecs.Snappy, compress.Codecs.Zstd, compress.Codecs.Gzip} {
			codec, _ := compress.GetCodec(id)
			src, dst := codec.Encode(make([]byte, codec.CompressBound(int64(len(text)))), text), make([]byte, min(int(wanted), len(text)))
			if id == compress.Codecs.Uncompressed {
				src = text
			}
			if hostcodec.Prefix(id, dst, src[:min(int(stored), len(src))]) && !bytes.HasPrefix(text, dst) {
				t.Errorf("%v: a part gives other bytes", id)
			}
			if len(dst) > 0 && (!hostcodec.Prefix(id, dst, src) || !bytes.HasPrefix(text, dst)) {
				t.Errorf("%v: the whole gives other bytes, or none", id)
			}
			hostcodec.Prefix(id, dst, text)
		}
	})
}
