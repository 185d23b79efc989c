package footer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/pages"
)

var testLimits = limit.Limits{FooterSize: 1 << 24, Depth: 100}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sample returns a file of two row groups, with three rows of the INT32 columns
// a and b in each.
func sample(t testing.TB, options ...parquet.WriterProperty) []byte {
	t.Helper()
	required := parquet.Repetitions.Required
	fields := pqschema.FieldList{pqschema.NewInt32Node("a", required, -1), pqschema.NewInt32Node("b", required, -1)}
	var out bytes.Buffer
	w := file.NewParquetWriter(&out, must(pqschema.NewGroupNode("schema", required, fields, -1)),
		file.WithWriterProps(parquet.NewWriterProperties(options...)))
	for range 2 {
		group := must(w.AppendRowGroupChecked())
		for range fields {
			column := must(group.NextColumn()).(*file.Int32ColumnChunkWriter)
			must(column.WriteBatch([]int32{1, 2, 3}, nil, nil))
			check(t, column.Close())
		}
		check(t, group.Close())
	}
	check(t, w.Close())
	return out.Bytes()
}

func withFooter(body, footer []byte) []byte {
	return slices.Concat(body, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(plainMagic))
}

// edited returns the sample with a changed footer.
func edited(t testing.TB, edit func(*metadata.FileMetaData)) []byte {
	t.Helper()
	data := sample(t)
	meta := must(file.NewParquetReader(bytes.NewReader(data))).MetaData()
	body := data[:len(data)-trailerSize-meta.Size()]
	edit(meta)
	return withFooter(body, must(meta.Serialize(t.Context())))
}

func open(data []byte, decryption *parquet.FileDecryptionProperties) (*File, error) {
	return Read(bytes.NewReader(data), int64(len(data)), testLimits, decryption)
}

func leaves(f *File) []*schema.Leaf { return must(schema.Build(f.Meta, schema.Options{})).Leaves }

func wantCorrupt(t *testing.T, err error, code pages.Code, words string) {
	t.Helper()
	if e, ok := errors.AsType[*pages.CorruptError](err); !ok || e.Code != code || !strings.Contains(e.Error(), words) {
		t.Errorf("got %v, want %s with %q", err, code, words)
	}
}

func wantOption(t *testing.T, err error, option, words string) {
	t.Helper()
	if e, ok := errors.AsType[*pages.LimitError](err); !ok || e.Option != option || !strings.Contains(e.Error(), words) {
		t.Errorf("got %v, want %s with %q", err, option, words)
	}
}

func TestFilesThatAreNotParquet(t *testing.T) {
	for data, words := range map[string]string{
		"":                        "empty",
		"a,b\n1,2\n":              "CSV",
		"\ufeff {\"a\": 1}\n":     "JSON",
		"<!DOCTYPE html>":         "HTML",
		"Not found\n":             "like text",
		"\x1f\x8b\x08\x00":        "gzip",
		"PK\x03\x04\x14":          "zip",
		"ARROW1\x00\x00":          "Arrow",
		"version https://git-lfs": "LFS",
		"\x00\x01\x02":            "neither starts nor ends",
	} {
		_, err := open([]byte(data), nil)
		wantCorrupt(t, err, pages.NotParquet, words)
	}
}

func TestTruncatedAtEveryByte(t *testing.T) {
	data := sample(t)
	for n := 1; n < len(data); n++ {
		_, err := open(data[:n], nil)
		wantCorrupt(t, err, pages.FileTruncated, "")
	}
}

func TestFooterDamagedAtEveryByte(t *testing.T) {
	data := sample(t)
	for i := int(must(readTail(bytes.NewReader(data), int64(len(data)), math.MaxInt64, tailSize)).offset); i < len(data); i++ {
		for _, b := range []byte{0, 1, 0x19, 0x7f, 0xfc, 0xff} {
			f, err := open(slices.Concat(data[:i], []byte{b}, data[i+1:]), nil)
			if err != nil {
				if _, ok := errors.AsType[*pages.CorruptError](err); !ok {
					t.Errorf("byte %d set to %#x: %v", i, b, err)
				}
				continue
			}
			for group := range f.NumRowGroups() {
				for _, leaf := range leaves(f) {
					if c, err := f.Chunk(group, leaf); err == nil && (c.Offset < 0 || c.Size < 0 || c.Offset+c.Size > int64(len(data))) {
						t.Errorf("byte %d set to %#x: the chunk %+v is outside the file", i, b, c)
					}
				}
			}
		}
	}
}

func TestThriftThatClaimsTooMuch(t *testing.T) {
	for words, footer := range map[string][]byte{
		"past its end": {0x29, 0xfc, 0xff, 0xff, 0xff, 0xff, 0x07, 0}, // 2^31-1 schema elements
		"nested":       bytes.Repeat([]byte{0xfc}, 1<<20),             // unknown structs in structs
	} {
		_, err := open(withFooter([]byte(plainMagic), footer), nil)
		wantCorrupt(t, err, pages.BadFooter, words)
	}
}

type readerFunc func([]byte, int64) (int, error)

func (f readerFunc) ReadAt(p []byte, offset int64) (int, error) { return f(p, offset) }

func TestOneReadWhereTheFooterFits(t *testing.T) {
	for length, want := range map[int]int{tailSize / 2: 1, 2 * tailSize: 2} {
		writer := strings.Repeat("w", length)
		data := edited(t, func(m *metadata.FileMetaData) { m.CreatedBy = &writer })
		reads := 0
		r := readerFunc(func(p []byte, offset int64) (int, error) {
			reads++
			return bytes.NewReader(data).ReadAt(p, offset)
		})
		if f := must(Read(r, int64(len(data)), testLimits, nil)); reads != want || f.Meta.GetCreatedBy() != writer {
			t.Errorf("a footer of over %d bytes took %d reads, want %d and the same writer", length, reads, want)
		}
		_, err := Read(r, int64(len(data)), limit.Limits{FooterSize: int64(length), Depth: 1}, nil)
		wantOption(t, err, "pqgpu.WithLimits", "the footer has")
	}
}

func TestFailedReadIsNotCorruption(t *testing.T) {
	for cause, want := range map[error]error{io.ErrClosedPipe: io.ErrClosedPipe, io.EOF: io.ErrUnexpectedEOF, nil: io.ErrUnexpectedEOF} {
		_, err := Read(readerFunc(func([]byte, int64) (int, error) { return 1, cause }), 100, testLimits, nil)
		if _, isCorrupt := errors.AsType[*pages.CorruptError](err); isCorrupt || !errors.Is(err, want) {
			t.Errorf("a short read with %v gave %v", cause, err)
		}
	}
}

func TestRowCounts(t *testing.T) {
	f := must(open(edited(t, func(m *metadata.FileMetaData) { m.NumRows = 0 }), nil))
	if f.NumRows() != 6 || f.NumRowGroups() != 2 || f.Rows(1) != 3 {
		t.Errorf("got %d rows in %d groups, the last of %d", f.NumRows(), f.NumRowGroups(), f.Rows(1))
	}
	for _, rows := range []int64{-1, math.MaxInt64} {
		_, err := open(edited(t, func(m *metadata.FileMetaData) { m.RowGroups[1].NumRows = rows }), nil)
		wantCorrupt(t, err, pages.BadFooter, "row group 1")
	}
}
