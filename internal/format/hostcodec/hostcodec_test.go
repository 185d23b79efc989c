package hostcodec

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
)

var codecs = compress.Codecs

type sample struct {
	codec  compress.Compression
	stored []byte
}

func text(size int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	words := []string{"the ", "quick ", "deposits ", "sleep ", "among ", "final ", "requests "}
	var out []byte
	for len(out) < size {
		out = fmt.Append(out, words[random.IntN(len(words))], random.IntN(30))
	}
	return out[:size]
}

// samples returns plain in every framing of every codec.
func samples(t *testing.T, plain []byte) map[string]sample {
	stream := func(open func(io.Writer) io.WriteCloser) []byte {
		var out bytes.Buffer
		w := open(&out)
		if _, err := w.Write(plain); err != nil || w.Close() != nil {
			t.Fatal("cannot compress:", err)
		}
		return out.Bytes()
	}
	first := func(codec compress.Compression) []byte { return testfile.Compress(codec, plain[:len(plain)/3]) }
	second := func(codec compress.Compression) []byte { return testfile.Compress(codec, plain[len(plain)/3:]) }
	skippable := []byte{0x50, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, 'h', 'i'}
	total := binary.BigEndian.AppendUint32(nil, uint32(len(plain)))
	all := map[string]sample{
		"gzip members":     {codecs.Gzip, slices.Concat(first(codecs.Gzip), second(codecs.Gzip))},
		"zlib":             {codecs.Gzip, stream(func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) })},
		"zstd frames":      {codecs.Zstd, slices.Concat(skippable, first(codecs.Zstd), skippable, second(codecs.Zstd), skippable)},
		"zstd stream":      {codecs.Zstd, stream(func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z })},
		"Hadoop sizes":     {codecs.Lz4, slices.Concat(first(codecs.Lz4), second(codecs.Lz4))},
		"Hadoop's end":     {codecs.Lz4, append(testfile.Compress(codecs.Lz4, plain), 0, 0, 0, 0)},
		"bare LZ4 block":   {codecs.Lz4, testfile.Compress(codecs.Lz4Raw, plain)},
		"LZ4 frame":        {codecs.Lz4, stream(func(w io.Writer) io.WriteCloser { return lz4.NewWriter(w) })},
		"Snappy, by other": {codecs.Snappy, s2.EncodeSnappyBetter(nil, plain)},
	}
	if len(plain) > 0 {
		all["Hadoop blocks"] = sample{codecs.Lz4, slices.Concat(total, first(codecs.Lz4)[4:], second(codecs.Lz4)[4:])}
	}
	for codec := range decoders {
		all[codec.String()] = sample{codec, testfile.Compress(codec, plain)}
	}
	return all
}

// decompress also checks that the spare capacity after dst is left alone.
func decompress(t *testing.T, s sample, size int) ([]byte, error) {
	guard := bytes.Repeat([]byte{0xa5}, 64)
	buffer := append(make([]byte, size), guard...)
	err := Decompress(s.codec, buffer[:size], s.stored)
	if !bytes.Equal(buffer[size:], guard) {
		t.Errorf("%s wrote past %d bytes", s.codec, size)
	}
	return buffer[:size], err
}

func TestEveryFramingAtRightAndWrongSizes(t *testing.T) {
	var group sync.WaitGroup
	for _, size := range []int{0, 1, 100, 300_000} {
		plain := text(size)
		for name, s := range samples(t, plain) {
			group.Go(func() {
				for _, declared := range []int{size, size + 1, max(size-1, 0), 0, size} {
					got, err := decompress(t, s, declared)
					if (err == nil) != (declared == size) || err == nil && !bytes.Equal(got, plain) {
						t.Errorf("%s: %d bytes declared as %d: %v", name, size, declared, err)
					}
				}
			})
		}
	}
	group.Wait()
}

func TestNoStoredBytes(t *testing.T) {
	for codec := range decoders {
		if err := Decompress(codec, nil, nil); err != nil {
			t.Error(err)
		}
		if Decompress(codec, make([]byte, 1), nil) == nil {
			t.Errorf("%s made a byte from nothing", codec)
		}
	}
}

func TestDamageDoesNotReachTheNextPage(t *testing.T) {
	plain, random := text(600), rand.New(rand.NewPCG(3, 4))
	for name, s := range samples(t, plain) {
		for range 60 {
			if _, err := decompress(t, sample{s.codec, s.stored[:random.IntN(len(s.stored)-12)]}, len(plain)); err == nil {
				t.Errorf("%s: accepted a stream that is cut short", name)
			}
			damaged := slices.Clone(s.stored)
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
			_, _ = decompress(t, sample{s.codec, damaged}, len(plain)) // not every format can tell
			if got, err := decompress(t, s, len(plain)); err != nil || !bytes.Equal(got, plain) {
				t.Fatalf("%s: after a damaged page: %v", name, err)
			}
		}
	}
}

func TestWrongGzipChecksum(t *testing.T) {
	stored := testfile.Compress(codecs.Gzip, text(100))
	stored[len(stored)-8]++
	if Decompress(codecs.Gzip, make([]byte, 100), stored) == nil {
		t.Error("accepted")
	}
}

func TestS2RepeatInSnappy(t *testing.T) {
	stored := []byte{9, 0, 'a', 1, 1, 1, 0} // a literal, a copy from offset 1, and one from offset 0
	if _, err := s2.Decode(nil, stored); err != nil {
		t.Fatal("not valid S2:", err)
	}
	if Decompress(codecs.Snappy, make([]byte, 9), stored) == nil {
		t.Error("accepted")
	}
}

func TestFewBytesThatClaimAGigabyte(t *testing.T) {
	for name, s := range map[string]sample{
		"Snappy":       {codecs.Snappy, binary.AppendUvarint(nil, 1<<30)},
		"zstd content": {codecs.Zstd, []byte{0x28, 0xb5, 0x2f, 0xfd, 0xa0, 0, 0, 0, 0x40, 9, 0, 0, 'a'}},
		"zstd window":  {codecs.Zstd, []byte{0x28, 0xb5, 0x2f, 0xfd, 0, 20 << 3, 9, 0, 0, 'a'}},
		"zstd runs":    {codecs.Zstd, append([]byte{0x28, 0xb5, 0x2f, 0xfd, 0, 10 << 3}, bytes.Repeat([]byte{2, 0, 0x10, 'a'}, 8192)...)},
		"Hadoop":       {codecs.Lz4, []byte{0x40, 0, 0, 0, 0x40, 0, 0, 0, 0}},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := decompress(t, s, 100)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; err == nil || allocated > 4<<20 {
			t.Errorf("%s: allocated %d bytes: %v", name, allocated, err)
		}
	}
}

func TestLZOAndUnknownCodecs(t *testing.T) {
	for codec := compress.Compression(-1); codec < 10; codec++ {
		want := codec >= 0 && codec <= codecs.Lz4Raw && codec != codecs.Lzo
		if err := Decompress(codec, nil, nil); Supported(codec) != want || (err == nil) != want {
			t.Errorf("codec %d: supported is %v, error %v", codec, Supported(codec), err)
		}
	}
}

func BenchmarkDecompress(b *testing.B) {
	plain := text(1 << 20)
	run := func(name string, decode func() error) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(plain)))
			b.ReportAllocs()
			for b.Loop() {
				if err := decode(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	dst := make([]byte, len(plain))
	for _, codec := range []compress.Compression{codecs.Gzip, codecs.Brotli, codecs.Zstd, codecs.Lz4Raw, codecs.Snappy} {
		stored := testfile.Compress(codec, plain)
		run(codec.String(), func() error { return Decompress(codec, dst, stored) })
	}
	stored := testfile.Compress(codecs.Snappy, plain)
	run("SNAPPY-by-s2", func() error { _, err := s2.Decode(dst, stored); return err })
}

func TestAPageThatClaimsNoBytesMayHaveNoBuffer(t *testing.T) {
	// LZ4 has a fast path for a short literal that is not near the end of its input.
	for _, plain := range [][]byte{nil, text(3), append(bytes.Repeat([]byte{'a'}, 50), text(300)...)} {
		for name, s := range samples(t, plain) {
			if err := Decompress(s.codec, nil, s.stored); (err == nil) != (len(plain) == 0) {
				t.Errorf("%s of %d bytes: %v", name, len(plain), err)
			}
		}
	}
}
