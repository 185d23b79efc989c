package pages

import (
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/format/thrift"
)

// Kind says what a page holds.
type Kind uint8

const (
	// Data is a version 1 data page: levels and values, compressed together.
	Data Kind = iota
	// DataV2 is a version 2 data page, whose levels are never compressed.
	DataV2
	// Dictionary is a page of the values that data pages refer to by index.
	Dictionary
	// Other is an index page or a page of unknown type. A Scanner skips it.
	Other
)

// String returns "data", "data-v2", "dictionary" or "other".
func (k Kind) String() string {
	return [...]string{"data", "data-v2", "dictionary", "other"}[min(k, Other)]
}

// Header is the part of parquet.thrift's PageHeader that decoding needs. None
// of its sizes and counts is negative. Its encodings are not checked.
type Header struct {
	Kind        Kind
	StoredSize  int32 // bytes in the file, after the header
	DecodedSize int32 // bytes after decompression, levels included
	Values      int32 // nulls included
	Encoding    parquet.Encoding

	// The encodings of the levels of a data page. Version 2 always has RLE.
	RepEncoding, DefEncoding parquet.Encoding

	// Version 2 only. The levels fit in both StoredSize and DecodedSize.
	Rows, Nulls, RepSize, DefSize int32

	Compressed  bool   // false only for a version 2 page that says so
	Checksum    uint32 // CRC-32 of the stored bytes
	HasChecksum bool
}

// Field ids in parquet.thrift's PageHeader.
const (
	fieldType        = 1
	fieldDecodedSize = 2
	fieldStoredSize  = 3
	fieldChecksum    = 4
	fieldData        = 5
	fieldDictionary  = 7
	fieldDataV2      = 8
)

// Values of parquet.thrift's PageType.
const (
	typeData       = 0
	typeDictionary = 2
	typeDataV2     = 3
)

// maxHeaderItems bounds the work of parsing a header, however long its
// statistics are. A real header has about twenty fields.
const maxHeaderItems = 1 << 14

// ParseHeader parses the page header at the start of data and returns its
// length. The error is io.ErrUnexpectedEOF if data ends inside the header, and
// otherwise a *CorruptError with the code BadPageHeader.
func ParseHeader(data []byte) (Header, int, error) {
	var h Header
	length, err := h.parse(data)
	switch {
	case err == nil:
		return h, int(length), nil
	case errors.Is(err, io.ErrUnexpectedEOF):
		return Header{}, 0, err
	}
	return Header{}, 0, &CorruptError{Place: At(-1), Code: BadPageHeader, Detail: err.Error()}
}

// parse returns the header's length or, with io.ErrUnexpectedEOF, the least
// that it can be.
func (h *Header) parse(data []byte) (int64, error) {
	var all structs
	length := all.check(data)
	if length < 0 {
		r := thrift.NewReader(data)
		if all.read(&r); r.Err() != nil {
			return r.Need(), r.Err()
		}
		length = r.Pos()
	}
	return int64(length), h.set(&all)
}

// structs is a PageHeader, and those within it.
type structs struct{ page, v1, v2, dictionary fields }

// usualHeader has the fields of a data or a dictionary page of version 1, in a slot for each id of each struct.
var usualHeader = thrift.ShapeOf(append(integers(0, 3), thrift.Optional(fieldChecksum, thrift.I32).Into(fieldChecksum),
	thrift.Optional(fieldData, thrift.Struct).Of(thrift.Struct, thrift.ShapeOf(integers(8, 4)...)).Into(fieldData),
	thrift.Optional(fieldDictionary, thrift.Struct).Of(thrift.Struct, thrift.ShapeOf(integers(16, 2)...)).Into(fieldDictionary),
)...)

func integers(slot int, count int16) (members []thrift.Member) {
	for id := int16(1); id <= count; id++ {
		members = append(members, thrift.Required(id, thrift.I32).Into(slot+int(id)))
	}
	return members
}

// check is read for a usual header, and several times as fast. It returns the length, or -1 for any other.
func (s *structs) check(data []byte) int {
	const absent = 1 << 32
	var v thrift.Values
	v.Slots[fieldChecksum] = absent
	length := usualHeader.Check(data[:min(len(data), maxHeaderItems)], 0, &v)
	if length < 0 || v.Slots[fieldType] == typeDataV2 {
		return -1
	}
	fill := func(f *fields, slot, count int) {
		for id := 1; id <= count; id++ {
			f.ints[id], f.present = int32(v.Slots[slot+id]), f.present|1<<id
		}
	}
	if fill(&s.page, 0, fieldStoredSize); v.Slots[fieldChecksum] != absent {
		fill(&s.page, 0, fieldChecksum)
	}
	if v.Slots[fieldData] != 0 {
		fill(&s.v1, 8, 4)
	}
	if v.Slots[fieldDictionary] != 0 {
		fill(&s.dictionary, 16, 2)
	}
	return length
}

func (s *structs) read(r *thrift.Reader) {
	r.Limit(maxHeaderItems)
	for id, typ := r.Field(0); typ != thrift.Stop; id, typ = r.Field(id) {
		switch {
		case id == fieldData && typ == thrift.Struct:
			s.v1.readStruct(r)
		case id == fieldDataV2 && typ == thrift.Struct:
			s.v2.readStruct(r)
		case id == fieldDictionary && typ == thrift.Struct:
			s.dictionary.readStruct(r)
		default:
			s.page.read(r, id, typ)
		}
	}
}

func (h *Header) set(s *structs) error {
	page := &s.page
	if !page.hasFirst(fieldStoredSize) {
		return errors.New("its type or one of its sizes is missing")
	}
	*h = Header{
		Kind:        Other,
		StoredSize:  page.ints[fieldStoredSize],
		DecodedSize: page.ints[fieldDecodedSize],
		Compressed:  true,
		Checksum:    uint32(page.ints[fieldChecksum]),
		HasChecksum: page.present&(1<<fieldChecksum) != 0,
	}
	complete := true
	switch page.ints[fieldType] {
	case typeData:
		complete = h.setData(&s.v1)
	case typeDataV2:
		complete = h.setDataV2(&s.v2)
	case typeDictionary:
		complete = h.setDictionary(&s.dictionary)
	}
	if !complete {
		return fmt.Errorf("a required field of a %s page is missing", h.Kind)
	}
	return h.check()
}

// setData copies a DataPageHeader and reports whether it is complete.
func (h *Header) setData(f *fields) bool {
	h.Kind, h.Values, h.Encoding = Data, f.ints[1], f.encoding(2)
	h.DefEncoding, h.RepEncoding = f.encoding(3), f.encoding(4)
	return f.hasFirst(4)
}

// setDataV2 copies a DataPageHeaderV2 and reports whether it is complete.
func (h *Header) setDataV2(f *fields) bool {
	h.Kind, h.Values, h.Nulls, h.Rows = DataV2, f.ints[1], f.ints[2], f.ints[3]
	h.Encoding, h.DefSize, h.RepSize = f.encoding(4), f.ints[5], f.ints[6]
	h.DefEncoding, h.RepEncoding = parquet.Encodings.RLE, parquet.Encodings.RLE
	h.Compressed = !f.isFalse[7]
	return f.hasFirst(6)
}

// setDictionary copies a DictionaryPageHeader and reports whether it is complete.
func (h *Header) setDictionary(f *fields) bool {
	h.Kind, h.Values, h.Encoding = Dictionary, f.ints[1], f.encoding(2)
	return f.hasFirst(2)
}

func (h *Header) check() error {
	if least := min(h.StoredSize, h.DecodedSize, h.RepSize, h.DefSize); least < 0 {
		return fmt.Errorf("it declares a size of %d", least)
	}
	if least := min(h.Values, h.Rows, h.Nulls); least < 0 {
		return fmt.Errorf("it declares a count of %d", least)
	}
	levels, room := int64(h.RepSize)+int64(h.DefSize), min(h.StoredSize, h.DecodedSize)
	if levels > int64(room) {
		return fmt.Errorf("it declares %d bytes of levels in a page of %d", levels, room)
	}
	return nil
}

// fields holds a struct's 32-bit and boolean fields by id. In all the structs
// of a page header, those that decoding needs have ids below 8.
type fields struct {
	ints    [8]int32
	isFalse [8]bool
	present uint8 // a bit for each of ints
}

func (f *fields) readStruct(r *thrift.Reader) {
	for id, typ := r.Field(0); typ != thrift.Stop; id, typ = r.Field(id) {
		f.read(r, id, typ)
	}
}

func (f *fields) read(r *thrift.Reader, id int16, typ thrift.Type) {
	switch known := id >= 0 && int(id) < len(f.ints); {
	case known && typ == thrift.I32:
		f.ints[id] = r.Int32()
		f.present |= 1 << id
	case known && (typ == thrift.True || typ == thrift.False):
		f.isFalse[id] = typ == thrift.False
	default:
		r.Skip(typ)
	}
}

// hasFirst reports whether the 32-bit fields 1 to n are all there.
func (f *fields) hasFirst(n int) bool {
	mask := uint8(1<<n-1) << 1
	return f.present&mask == mask
}

func (f *fields) encoding(id int) parquet.Encoding { return parquet.Encoding(f.ints[id]) }
