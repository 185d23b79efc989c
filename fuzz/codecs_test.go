package fuzz

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/golang/snappy"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/format/hostcodec"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
)

func FuzzSnappy(f *testing.F) { fuzzCodec(f, codecs.Snappy) }
func FuzzLZ4(f *testing.F)    { fuzzCodec(f, codecs.Lz4Raw) }

// FuzzSplitSnappy sends every page down the path of the large ones, which needs an
// encoder that works in pieces of 64 KiB.
func FuzzSplitSnappy(f *testing.F) {
	kerneltest.Check(f, backend.Checks{Isolate: true, SplitFrom: 1})
	for i, plain := range samplePages() {
		plain = bytes.Repeat(plain, 1+70_000/len(plain))
		f.Add(snappy.Encode(nil, plain), uint32(len(plain)), uint8(i))
	}
	fuzzCodec(f, codecs.Snappy)
}

// FuzzGzip also holds the CPU's decoder against klauspost/compress.
func FuzzGzip(f *testing.F) {
	for i, plain := range samplePages() {
		var members bytes.Buffer
		for part := range slices.Chunk(plain, len(plain)/2+1) {
			w := columntest.Must(gzip.NewWriterLevel(&members, pick(i, gzip.HuffmanOnly, gzip.BestCompression, gzip.NoCompression)))
			w.Name = pick(i, "", "name")
			columntest.Must(w.Write(part))
			columntest.Must(0, w.Close())
		}
		f.Add(members.Bytes(), uint32(len(plain)), uint8(i))
	}
	fuzzCodec(f, codecs.Gzip)
}

func checkInflate(t *testing.T, stored []byte, size int) {
	r, err := zlib.NewReader(bytes.NewReader(stored))
	if bytes.HasPrefix(stored, []byte{0x1f, 0x8b}) {
		r, err = gzip.NewReader(bytes.NewReader(stored))
	}
	var want []byte
	if err == nil {
		want, err = io.ReadAll(io.LimitReader(r, int64(size)+1))
	}
	got := make([]byte, size)
	switch ours := hostcodec.Decompress(codecs.Gzip, got, stored); {
	case ours == nil && (err != nil || !bytes.Equal(got, want)):
		t.Errorf("it is accepted, and klauspost gives %d other bytes, and %v", len(want), err)
	case ours != nil && err == nil && len(want) == size && !strings.Contains(ours.Error(), "header"): // A last name may lack its end there.
		t.Errorf("only klauspost accepts it: %v", ours)
	}
}

// FuzzSplitZstd sends every page down the path of the large ones.
func FuzzSplitZstd(f *testing.F) {
	kerneltest.Check(f, backend.Checks{Isolate: true, SplitFrom: 1})
	FuzzZstd(f)
}

func FuzzZstd(f *testing.F) {
	for i, plain := range samplePages() {
		encoder := columntest.Must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false),
			zstd.WithEncoderLevel(pick(i, zstd.SpeedBetterCompression, zstd.SpeedFastest)),
			zstd.WithWindowSize(pick(i/2, 1<<10, 1<<17)), zstd.WithSingleSegment(false))) // A small window gives many blocks.
		f.Add(encoder.EncodeAll(plain, nil), uint32(len(plain)), uint8(i))
		if half := len(plain) / 2; i%3 == 1 {
			skippable := []byte{0x50, 0x2a, 0x4d, 0x18, 1, 0, 0, 0, 0}
			frames := slices.Concat(encoder.EncodeAll(plain[:half], nil), skippable, encoder.EncodeAll(plain[half:], nil))
			f.Add(frames, uint32(len(plain)), uint8(i))
		}
	}
	fuzzCodec(f, codecs.Zstd)
}

// samplePages returns bytes that compress to short and long literals and matches.
func samplePages() [][]byte {
	r, strings := seeded(3), sampleStrings()
	noise := generate(700, func(int) byte { return byte(r.Uint32()) })
	return [][]byte{
		{7},
		[]byte("a rose is a rose is a rose is a rose"),
		noise,
		bytes.Repeat(noise, 9),
		bytes.Repeat([]byte("abc"), 3000),
		make([]byte, 140_000),
		generate(3000, func(int) byte { return byte(r.IntN(6) * r.IntN(6)) }),
		testfile.Plain(strings[3]...),
		testfile.Plain(strings[4][:1000]...),
		testfile.Plain(strings[5]...),
	}
}

// fuzzCodec reads the decompressed bytes as one value.
func fuzzCodec(f *testing.F, codec compress.Compression) {
	for i, plain := range samplePages() {
		f.Add(testfile.Compress(codec, plain), uint32(len(plain)), uint8(i))
	}
	f.Fuzz(func(t *testing.T, stored []byte, size uint32, skew uint8) {
		width := max(int(size%(mostSize/2)), 1)
		if codec == codecs.Gzip {
			checkInflate(t, stored, width)
		}
		page := testfile.Page{
			Count: 1, Uncompressed: true, Values: stored,
			Edit: func(header testfile.Struct) { header[testfile.HeaderDecodedSize] = width },
		}
		check(t, onePage(fixed(width), uint16(skew)<<skewShift, page).Compressed(codec).Bytes(), 0)
	})
}
