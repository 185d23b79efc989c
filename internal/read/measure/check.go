package measure

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/format/alp"
	"github.com/pqgpu/parquet-gpu/internal/format/hostcodec"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/pages"
)

var (
	types   = parquet.Types
	numbers = []parquet.Type{types.Int32, types.Int64, types.Float, types.Double}
	strings = []parquet.Type{types.ByteArray, types.FixedLenByteArray}
	anyType = slices.Concat(numbers, strings, []parquet.Type{types.Boolean, types.Int96})
)

// encodedTypes lists the types that each encoding of values allows.
var encodedTypes = map[parquet.Encoding][]parquet.Type{
	parquet.Encodings.Plain:                anyType,
	parquet.Encodings.PlainDict:            anyType,
	parquet.Encodings.RLEDict:              anyType,
	parquet.Encodings.RLE:                  {types.Boolean},
	parquet.Encodings.BitPacked:            {},
	parquet.Encodings.DeltaBinaryPacked:    {types.Int32, types.Int64},
	parquet.Encodings.DeltaLengthByteArray: strings,
	parquet.Encodings.DeltaByteArray:       strings,
	parquet.Encodings.ByteStreamSplit:      slices.Concat(numbers, []parquet.Type{types.FixedLenByteArray}),
	alp.Encoding:                           {types.Float, types.Double},
}

// greatestRatio bounds how many bytes one stored byte can become, by the codec's
// format. Brotli's bound is too high to be of use.
var greatestRatio = map[compress.Compression]int64{
	compress.Codecs.Snappy: 22,      // 64 bytes from 3
	compress.Codecs.Lz4:    255,     // for each byte of a length
	compress.Codecs.Lz4Raw: 255,     // likewise
	compress.Codecs.Gzip:   1032,    // 258 bytes from 2 bits
	compress.Codecs.Zstd:   1 << 15, // 128 KiB from 4
}

// Complete gives an entry of the chunk its Cost. It refuses a page for what its header says, before
// anything is allocated for it.
func (c *Chunk) Complete(e *Entry, limits *limit.Limits) error {
	p := Page{Entry: e, Chunk: c}
	err := p.check(limits)
	if err == nil {
		e.Cost = p.cost()
	}
	return err
}

func (p *Page) check(limits *limit.Limits) error {
	if err := p.checkEncodings(); err != nil {
		return err
	}
	if codec := p.Chunk.Codec; p.isCompressed() {
		if !hostcodec.Supported(codec) {
			return &pages.UnsupportedError{Place: p.Place(), Feature: fmt.Sprintf("the codec %v", codec)}
		}
		if ratio := greatestRatio[codec]; ratio > 0 && int64(p.DecodedSize) > ratio*int64(p.StoredSize) {
			return p.Corrupt(pages.BadCompression,
				fmt.Sprintf("%d bytes of %v cannot hold %d", p.StoredSize, codec, p.DecodedSize))
		}
	}
	if size := int64(max(p.StoredSize, p.DecodedSize)); size > limits.PageSize {
		return limit.Exceeded(p.Place(), limit.PageSize, "the page declares %d bytes, and the limit is %d", size, limits.PageSize)
	}
	if int64(p.Values) > limits.PageValues {
		return limit.Exceeded(p.Place(), limit.PageValues, "the page declares %d values, and the limit is %d", p.Values, limits.PageValues)
	}
	return nil
}

func (p *Page) checkEncodings() error {
	leaf := p.Chunk.Leaf
	allowed, known := encodedTypes[p.Encoding]
	switch {
	case !known:
		return &pages.UnsupportedError{Place: p.Place(), Feature: fmt.Sprintf("encoding number %d", int32(p.Encoding))}
	case !slices.Contains(allowed, leaf.Physical):
		return p.Corrupt(pages.BadPageHeader, fmt.Sprintf("%v cannot encode %v", p.Encoding, leaf.Physical))
	case p.Kind == pages.Dictionary:
		if p.Encoding != parquet.Encodings.Plain && p.Encoding != parquet.Encodings.PlainDict {
			return &pages.UnsupportedError{Place: p.Place(), Feature: fmt.Sprintf("a dictionary in %v", p.Encoding)}
		}
	case leaf.MaxRep() > 0 && !encodesLevels(p.RepEncoding), leaf.MaxDef > 0 && !encodesLevels(p.DefEncoding):
		return p.Corrupt(pages.BadPageHeader, "its levels are neither RLE nor BIT_PACKED")
	}
	return nil
}

func encodesLevels(encoding parquet.Encoding) bool {
	return encoding == parquet.Encodings.RLE || encoding == parquet.Encodings.BitPacked
}

// checkSize makes sure that a page of fixed-width PLAIN values holds them all.
func (p *Page) checkSize() pages.Code {
	size := int64(p.state.Values) * int64(p.Chunk.Leaf.Width)
	if p.Chunk.Leaf.Physical == types.Boolean {
		size = (int64(p.state.Values) + 7) / 8
	}
	if p.isPlain() && size > int64(p.state.Size) {
		return pages.TooFewValues
	}
	return pages.OK
}
