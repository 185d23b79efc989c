package testfile

import (
	"hash/crc32"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
)

var encodings = parquet.Encodings

// Kind is a PageType of parquet.thrift.
type Kind int

// The kinds of pages that hold values.
const (
	V1         Kind = 0
	Dictionary Kind = 2
	V2         Kind = 3
)

// Page describes a page by its bytes before compression.
type Page struct {
	Kind     Kind
	Encoding parquet.Encoding
	Count    int    // values, nulls included
	Nulls    int    // for a V2 header
	Rows     int    // that start in the page; taken to be Count if Rep is nil
	Rep, Def []byte // encoded levels without a length prefix, or nil for none
	Values   []byte

	BitPacked    bool // the levels of a V1 page are BIT_PACKED, not RLE
	Uncompressed bool // a V2 page ignores the chunk's codec, and says so
	Checksum     bool // the header has the CRC-32 of the bytes as finally stored

	// EditBody and EditStored change the bytes before and after compression,
	// and the header's sizes follow. In a V2 page they do not see the levels.
	EditBody, EditStored func([]byte) []byte
	Edit                 func(header Struct) // changes the PageHeader
}

// DataPage returns a V1 page of count encoded values, without levels.
func DataPage(encoding parquet.Encoding, count int, values []byte) Page {
	return Page{Encoding: encoding, Count: count, Values: values}
}

// PlainPage returns a V1 page of PLAIN values, without levels.
func PlainPage[T Value](values ...T) Page {
	return DataPage(encodings.Plain, len(values), Plain(values...))
}

// DictionaryPage returns a dictionary page.
func DictionaryPage[T Value](values ...T) Page {
	return Page{Kind: Dictionary, Count: len(values), Values: Plain(values...)}
}

// IndexPage returns a V1 page of dictionary indices, without levels.
func IndexPage(width int, indices ...int) Page {
	return DataPage(encodings.RLEDict, len(indices), Indices(width, indices...))
}

// WithDef returns the page with definition levels, and the counts that they imply.
func (p Page) WithDef(maxLevel int, levels ...int) Page {
	p.Def, p.Count, p.Nulls = p.levels(maxLevel, levels), len(levels), len(levels)-count(levels, maxLevel)
	return p
}

// WithRep returns the page with repetition levels, and the rows that they imply.
func (p Page) WithRep(maxLevel int, levels ...int) Page {
	p.Rep, p.Rows = p.levels(maxLevel, levels), count(levels, 0)
	return p
}

// AsV2 returns the page as a V2 page.
func (p Page) AsV2() Page {
	p.Kind = V2
	return p
}

// levels never returns nil, which would mean that the column has no levels.
func (p Page) levels(maxLevel int, levels []int) []byte {
	if p.BitPacked {
		return BitPacked(Width(maxLevel), levels...)
	}
	return Hybrid(Width(maxLevel), levels...)
}

func count(levels []int, level int) (n int) {
	for _, l := range levels {
		if l == level {
			n++
		}
	}
	return n
}

func (p Page) rows() int {
	switch {
	case p.Kind == Dictionary:
		return 0
	case p.Rep == nil:
		return p.Count
	}
	return p.Rows
}

// build returns the header and the stored bytes, and their size uncompressed.
func (p Page) build(codec compress.Compression) (page []byte, decodedSize int) {
	var levels, body []byte
	if p.Kind == V2 {
		levels, body = slices.Concat(p.Rep, p.Def), slices.Clone(p.Values)
	} else {
		body = slices.Concat(p.v1Levels(p.Rep), p.v1Levels(p.Def), p.Values)
	}
	if p.EditBody != nil {
		body = p.EditBody(body)
	}
	decodedSize = len(levels) + len(body)
	if !p.Uncompressed {
		body = Compress(codec, body)
	}
	if p.EditStored != nil {
		body = p.EditStored(body)
	}
	stored := slices.Concat(levels, body)
	header := p.header(decodedSize, stored).Bytes()
	return append(header, stored...), len(header) + decodedSize
}

func (p Page) v1Levels(levels []byte) []byte {
	if levels == nil || p.BitPacked {
		return levels
	}
	return Prefixed(levels)
}

func (p Page) header(decodedSize int, stored []byte) Struct {
	header := Struct{HeaderType: int(p.Kind), HeaderDecodedSize: decodedSize, HeaderStoredSize: len(stored)}
	switch p.Kind {
	case V1:
		levels := int(encodings.RLE)
		if p.BitPacked {
			levels = int(encodings.BitPacked)
		}
		header[HeaderData] = Struct{
			DataValues: p.Count, DataEncoding: int(p.Encoding), DataDefEncoding: levels, DataRepEncoding: levels,
		}
	case V2:
		header[HeaderDataV2] = Struct{
			V2Values: p.Count, V2Nulls: p.Nulls, V2Rows: p.rows(), V2Encoding: int(p.Encoding),
			V2DefSize: len(p.Def), V2RepSize: len(p.Rep), V2Compressed: !p.Uncompressed,
		}
	case Dictionary:
		header[HeaderDictionary] = Struct{DataValues: p.Count, DataEncoding: int(p.Encoding)}
	}
	if p.Checksum {
		header[HeaderChecksum] = int32(crc32.ChecksumIEEE(stored))
	}
	if p.Edit != nil {
		p.Edit(header)
	}
	return header
}

// Compress returns a compressed copy of data. Legacy LZ4 gets Hadoop's framing.
// A codec without an encoder, such as LZO, leaves the bytes as they are.
func Compress(codec compress.Compression, data []byte) []byte {
	if codec == compress.Codecs.Lz4 {
		block := Compress(compress.Codecs.Lz4Raw, data)
		sizes := be.AppendUint32(be.AppendUint32(nil, uint32(len(data))), uint32(len(block)))
		return append(sizes, block...)
	}
	encoder, err := compress.GetCodec(codec)
	if err != nil || codec == compress.Codecs.Uncompressed {
		return slices.Clone(data)
	}
	return encoder.Encode(make([]byte, encoder.CompressBound(int64(len(data)))), data)
}
