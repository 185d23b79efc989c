package dataset

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/listing"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// A split's bytes. Numbers are unsigned varints, and text and lists start with their
// length. It is not JSON because names and values need not be UTF-8.
//
//	split  "PQSP" version size schema schema int96-unit [filter] [key] [file] extensions CRC-32
//	file   name size version value-for-each-key [range]
//	value  absent | null | present text
//	range  row-group from to
//
// The extensions are a list of tags, each followed by its content. Version 1 has no such list.
// Before version 3 a folder's value NULL is a null.
const (
	splitMagic   = "PQSP"
	splitVersion = 3
)

const (
	valueAbsent = iota
	valueNull
	valuePresent
)

type encoder []byte

func (e *encoder) number(n int64) { *e = binary.AppendUvarint(*e, uint64(n)) }
func (e *encoder) count(n int)    { e.number(int64(n)) }

func (e *encoder) text(s string) {
	e.count(len(s))
	*e = append(*e, s...)
}

func (e *encoder) texts(list []string) {
	e.count(len(list))
	for _, s := range list {
		e.text(s)
	}
}

func (e *encoder) boolean(b bool) {
	if b {
		e.number(1)
	} else {
		e.number(0)
	}
}

// Marshal returns the split's bytes.
func (s *Split) Marshal() ([]byte, error) {
	if s == nil {
		return nil, errZeroSplit
	}
	e := encoder(splitMagic)
	extensions := s.extensions()
	e.count(splitVersion)
	e.number(s.Size)
	e.text(string(s.stored[0]))
	e.text(string(s.stored[1]))
	e.number(int64(s.query.Schema.Int96Unit))
	e.count(len(s.query.Filters))
	for _, f := range s.query.Filters {
		e.text(f.String())
	}
	e.texts(s.keys)
	e.count(len(s.files))
	for i := range s.files {
		e.file(&s.files[i], s.keys)
	}
	e.count(len(extensions))
	for _, tag := range extensions {
		e.count(tag)
		if write := allExtensions[tag].write; write != nil {
			write(&e, s)
		}
	}
	return binary.LittleEndian.AppendUint32(e, crc32.ChecksumIEEE(e)), nil
}

func (e *encoder) file(f *splitFile, keys []string) {
	e.text(f.Name)
	e.number(f.Size)
	e.text(f.Version)
	for _, key := range keys {
		switch value, ok := f.values[key]; {
		case !ok:
			e.number(valueAbsent)
		case value == nil:
			e.number(valueNull)
		default:
			e.number(valuePresent)
			e.text(*value)
		}
	}
	e.count(len(f.ranges))
	for _, r := range f.ranges {
		e.number(r.rowGroup)
		e.number(r.from)
		e.number(r.to)
	}
}

var errDamagedSplit = errors.New("the split is damaged")

// decoder gives zeros after its first error.
type decoder struct {
	data []byte
	err  error

	declared bool // a caller gave the partition values of a split of version 2
}

func (d *decoder) fail(err error) {
	if d.err == nil && err != nil {
		d.data, d.err = nil, err
	}
}

func (d *decoder) number(most int64) int64 {
	n, size := binary.Uvarint(d.data)
	if size <= 0 || n > uint64(max(most, 0)) {
		d.fail(errDamagedSplit)
		return 0
	}
	d.data = d.data[size:]
	return int64(n)
}

// count reads a length. Each item takes a byte at least.
func (d *decoder) count() int64 { return d.number(int64(len(d.data)) - 1) }

func (d *decoder) text() string {
	n := d.count()
	if n > int64(len(d.data)) {
		d.fail(errDamagedSplit)
		return ""
	}
	text := string(d.data[:n])
	d.data = d.data[n:]
	return text
}

func (d *decoder) texts() (list []string) {
	for n := d.count(); n > 0 && d.err == nil; n-- {
		list = append(list, d.text())
	}
	return list
}

func (d *decoder) boolean() bool { return d.number(1) == 1 }

// UnmarshalSplit parses what Marshal returns, and does not keep it.
func UnmarshalSplit(data []byte) (*Split, error) {
	end := len(data) - crc32.Size
	if end < len(splitMagic) || !bytes.HasPrefix(data, []byte(splitMagic)) {
		return nil, errors.New("the bytes are not a split")
	}
	d := decoder{data: data[len(splitMagic):end]}
	version := d.number(math.MaxInt64)
	if d.err == nil && (version < 1 || version > splitVersion) {
		return nil, fmt.Errorf("the split has format %d, and this version of pqgpu reads formats 1 to %d", version, splitVersion)
	}
	if crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, errDamagedSplit
	}
	s := &Split{Size: d.number(math.MaxInt64), common: d.common()}
	for n := d.count(); n > 0 && d.err == nil; n-- {
		s.files = append(s.files, d.file(s.keys))
	}
	if version > 1 {
		for n := d.count(); n > 0 && d.err == nil; n-- {
			allExtensions[d.number(int64(len(allExtensions)-1))].read(&d, s)
		}
	}
	if version < 3 && !d.declared {
		s.readNullFolders()
	}
	if len(d.data) > 0 || d.err == nil && !s.hasGenerated() {
		d.fail(errDamagedSplit)
	}
	if d.err != nil {
		return nil, d.err
	}
	return s, nil
}

func (s *Split) readNullFolders() {
	for _, f := range s.files {
		for key, text := range f.values {
			if text != nil && *text == listing.DuckDBNull {
				f.values[key] = nil
			}
		}
	}
}

// hasGenerated reports whether the schemas have the columns that the read generates, as it does.
func (c *common) hasGenerated() bool {
	for _, want := range c.query.generated() {
		for _, s := range []*arrow.Schema{c.output, c.decoded} {
			if fields, _ := s.FieldsByName(want.Name); len(fields) != 1 || !fields[0].Equal(want) {
				return false
			}
		}
	}
	return true
}

func (d *decoder) common() *common {
	c := &common{stored: [2][]byte{[]byte(d.text()), []byte(d.text())}}
	c.output, c.query.Limit = schema.Unmarshal(c.stored[0]), math.MaxInt64
	if c.decoded = c.output; len(c.stored[1]) > 0 {
		c.decoded = schema.Unmarshal(c.stored[1])
	}
	c.query.Schema.Int96Unit = arrow.TimeUnit(d.number(int64(arrow.Nanosecond)))
	for n := d.count(); n > 0 && d.err == nil; n-- {
		f, err := filter.Parse(d.text())
		c.query.Filters = append(c.query.Filters, f)
		d.fail(err)
	}
	c.keys = d.texts()
	if c.output == nil || c.decoded == nil {
		d.fail(errDamagedSplit)
	}
	return c
}

func (d *decoder) file(keys []string) splitFile {
	f := splitFile{Object: store.Object{Name: d.text(), Size: d.number(math.MaxInt64), Version: d.text()}, values: store.Values{}}
	for _, key := range keys {
		switch d.number(valuePresent) {
		case valueNull:
			f.values[key] = nil
		case valuePresent:
			f.values[key] = new(d.text())
		}
	}
	for n := d.count(); n > 0 && d.err == nil; n-- {
		f.ranges = append(f.ranges, splitRange{rowGroup: d.number(math.MaxInt64), from: d.number(math.MaxInt64), to: d.number(math.MaxInt64)})
	}
	return f
}
