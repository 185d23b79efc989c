package footer

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/parquet"
	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/pqgpu/parquet-gpu/internal/format/thrift"
)

// Bytes is a part of a file.
type Bytes struct{ Offset, Size int64 }

// End returns the offset after the last byte.
func (b Bytes) End() int64 { return b.Offset + b.Size }

// Column is a ColumnChunk of parquet.thrift with its ColumnMetaData, as far as reads need
// them. Nothing in it is checked, and a number that the footer leaves out is 0.
type Column struct {
	position
	OffsetIndex, ColumnIndex, BloomFilter Bytes
	UsesDictionary                        bool // by its list of encodings
	OnlyDictionary                        bool // all data pages do, by its counts of them

	filePath          []byte
	hasMetadata       bool
	statistics        []byte // a Statistics starts here, or nil
	crypto            []byte // a ColumnCryptoMetaData starts here, or nil
	encryptedMetadata []byte
}

// position is where a chunk's pages are, and what they hold.
type position struct {
	DataPageOffset, dictionaryOffset int64
	values, size, decodedSize        int64
	dataPages, physical, codec       int32
}

// dictionaryPage is a PageType of parquet.thrift.
const dictionaryPage = 2

func clampPages(count int64) int32 { return int32(min(max(count, 0), math.MaxInt32)) }

// Column parses the footer's entry for one column in one row group.
func (f *File) Column(rowGroup, column int) (c Column, err error) {
	data, columns, err := f.storedColumn(rowGroup, column)
	if want := f.Meta.NumColumns(); columns != want {
		return c, fmt.Errorf("the row group has %d columns and the schema %d", columns, want)
	}
	r := thrift.NewReader(data)
	c.parse(&r, data)
	return c, cmp.Or(err, r.Err())
}

// storedColumn returns bytes that start with a ColumnChunk, and how many its row group has.
func (f *File) storedColumn(rowGroup, column int) (data []byte, columns int, err error) {
	if c := f.contentsOf(rowGroup); c != nil {
		if column < len(c.chunks) {
			data = c.data[c.chunks[column].start:]
		}
		return data, len(c.chunks), nil
	}
	// arrow-go has decoded the footer. Encoding the chunk again spares a second parser.
	chunks, buffer := f.Meta.RowGroups[rowGroup].Columns, apache.NewTMemoryBufferLen(256)
	if column < len(chunks) {
		err = chunks[column].Write(context.Background(), apache.NewTCompactProtocolConf(buffer, nil))
	}
	return buffer.Bytes(), len(chunks), err
}

// parse reads a ColumnChunk from a reader of data.
func (c *Column) parse(r *thrift.Reader, data []byte) {
	for id, typ := r.Field(0); typ != thrift.Stop; id, typ = r.Field(id) {
		switch {
		case id == 1 && typ == thrift.Binary:
			c.filePath = r.Binary()
		case id == 3 && typ == thrift.Struct:
			c.parseMetadata(r, data)
		case id == 4 && typ == thrift.I64:
			c.OffsetIndex.Offset = r.Int64()
		case id == 5 && typ == thrift.I32:
			c.OffsetIndex.Size = int64(r.Int32())
		case id == 6 && typ == thrift.I64:
			c.ColumnIndex.Offset = r.Int64()
		case id == 7 && typ == thrift.I32:
			c.ColumnIndex.Size = int64(r.Int32())
		case id == 8 && typ == thrift.Struct:
			c.crypto = data[r.Pos():]
			r.Skip(typ)
		case id == 9 && typ == thrift.Binary:
			c.encryptedMetadata = r.Binary()
		default:
			r.Skip(typ)
		}
	}
}

// parseMetadata reads a ColumnMetaData from a reader of data.
func (c *Column) parseMetadata(r *thrift.Reader, data []byte) {
	c.hasMetadata, c.dictionaryOffset = true, 0
	for id, typ := r.Field(0); typ != thrift.Stop; id, typ = r.Field(id) {
		switch typ {
		case thrift.I32:
			switch n := r.Int32(); id {
			case 1:
				c.physical = n
			case 4:
				c.codec = n
			case 15:
				c.BloomFilter.Size = int64(n)
			}
		case thrift.I64:
			switch n := r.Int64(); id {
			case 5:
				c.values = n
			case 6:
				c.decodedSize = n
			case 7:
				c.size = n
			case 9:
				c.DataPageOffset = n
			case 11:
				c.dictionaryOffset = n
			case 14:
				c.BloomFilter.Offset = n
			}
		default:
			c.parseNested(r, data, id, typ)
		}
	}
}

// parseNested reads a field of a ColumnMetaData that is not a number.
func (c *Column) parseNested(r *thrift.Reader, data []byte, id int16, typ thrift.Type) {
	switch {
	case id == 2 && typ == thrift.List:
		for _, n := r.List(); n > 0; n-- {
			c.UsesDictionary = isIndexed(parquet.Encoding(r.Int32())) || c.UsesDictionary
		}
	case id == 13 && typ == thrift.List:
		c.countDataPages(r)
	case id == 12 && typ == thrift.Struct:
		c.statistics = data[r.Pos():]
		fallthrough
	default:
		r.Skip(typ)
	}
}

// countDataPages reads a list of PageEncodingStats.
func (c *Column) countDataPages(r *thrift.Reader) {
	const typeField, encodingField, countField = 1, 2, 3
	var total, indexed int64
	for _, n := r.List(); n > 0; n-- {
		var fields [countField + 1]int32
		for id, typ := r.Field(0); typ != thrift.Stop; id, typ = r.Field(id) {
			if id >= typeField && id <= countField && typ == thrift.I32 {
				fields[id] = r.Int32()
			} else {
				r.Skip(typ)
			}
		}
		if fields[typeField] != dictionaryPage {
			if total += int64(fields[countField]); isIndexed(parquet.Encoding(fields[encodingField])) {
				indexed += int64(fields[countField])
			}
		}
	}
	c.dataPages, c.OnlyDictionary = clampPages(total), total > 0 && indexed == total
}

func isIndexed(encoding parquet.Encoding) bool {
	return encoding == parquet.Encodings.PlainDict || encoding == parquet.Encodings.RLEDict
}

// Unknown stands for a count that a file leaves out, which is not the same as zero.
const Unknown = -1

// Statistics is the structure of that name in parquet.thrift. A bound that is missing is nil.
type Statistics struct {
	Min, Max                     []byte
	DeprecatedMin, DeprecatedMax []byte
	Inexact                      bool  // the writer says that it has cut a bound short
	Nulls, NaNs                  int64 // or Unknown
}

// Statistics parses the chunk's statistics. Those of an encrypted column may be missing.
func (c *Column) Statistics() Statistics {
	s := Statistics{Nulls: Unknown, NaNs: Unknown}
	bounds := [...]*[]byte{1: &s.DeprecatedMax, 2: &s.DeprecatedMin, 5: &s.Max, 6: &s.Min}
	r := thrift.NewReader(c.statistics)
	for id, typ := r.Field(0); typ != thrift.Stop; id, typ = r.Field(id) {
		switch {
		case (id == 1 || id == 2 || id == 5 || id == 6) && typ == thrift.Binary:
			*bounds[id] = r.Binary()
		case id == 3 && typ == thrift.I64:
			s.Nulls = r.Int64()
		case id == 9 && typ == thrift.I64:
			s.NaNs = r.Int64()
		case (id == 7 || id == 8) && typ == thrift.False:
			s.Inexact = true
		default:
			r.Skip(typ)
		}
	}
	return s
}
