// Package testfile builds Parquet files byte by byte for tests, including odd
// and damaged ones that no writer would produce. Its encoders are slow, literal
// versions of the spec that share no logic with the decoders.
//
// The common case is one line:
//
//	data := testfile.Column(testfile.Required("n", parquet.Types.Int32), testfile.PlainPage[int32](1, 2, 3)).Bytes()
//
// Sizes, counts and offsets are computed; Edit hooks then change any of them. A
// description that cannot be written is a mistake in the test, and panics.
package testfile

import (
	"encoding/binary"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"
)

const magic = "PAR1"

var le, be = binary.LittleEndian, binary.BigEndian

// File describes a Parquet file.
type File struct {
	Schema    []Node // the root's children
	RowGroups []RowGroup
	CreatedBy string
	Metadata  map[string]string
	Edit      func(footer Struct) // changes the FileMetaData
}

// RowGroup has a chunk for each leaf. Its number of rows is its first chunk's.
type RowGroup []Chunk

// Chunk describes a column chunk.
type Chunk struct {
	Codec compress.Compression
	Pages []Page
	Edit  func(metadata Struct) // changes the ColumnMetaData
}

// Column returns an uncompressed file with one leaf and one row group.
func Column(node Node, pages ...Page) File {
	return File{Schema: []Node{node}, RowGroups: []RowGroup{{{Pages: pages}}}}
}

// Compressed returns a copy of the file with every chunk under a codec.
func (f File) Compressed(codec compress.Compression) File {
	f.RowGroups = slices.Clone(f.RowGroups)
	for g := range f.RowGroups {
		f.RowGroups[g] = slices.Clone(f.RowGroups[g])
		for c := range f.RowGroups[g] {
			f.RowGroups[g][c].Codec = codec
		}
	}
	return f
}

// Bytes returns the file.
func (f File) Bytes() []byte {
	data, _ := f.Build()
	return data
}

// Write puts the file in a temporary folder of the test and returns its path.
func (f File) Write(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.parquet")
	if err := os.WriteFile(path, f.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Build returns the file and the offset of each page's header, by row group,
// leaf and page.
func (f File) Build() (data []byte, offsets [][][]int64) {
	elements, leaves := flatten(f.Schema, nil)
	w := writer{data: []byte(magic), leaves: leaves}
	var groups List
	for _, group := range f.RowGroups {
		groups = append(groups, w.rowGroup(group))
	}
	footer := Struct{
		FooterVersion:   1,
		FooterSchema:    append(List{Struct{NodeName: "schema", NodeChildren: len(f.Schema)}}, elements...),
		FooterRows:      w.rows,
		FooterRowGroups: groups,
	}
	if f.CreatedBy != "" {
		footer[FooterCreatedBy] = f.CreatedBy
	}
	if len(f.Metadata) > 0 {
		footer[FooterMetadata] = keyValues(f.Metadata)
	}
	if f.Edit != nil {
		f.Edit(footer)
	}
	encoded := footer.Bytes()
	return slices.Concat(w.data, encoded, le.AppendUint32(nil, uint32(len(encoded))), []byte(magic)), w.offsets
}

func keyValues(metadata map[string]string) (pairs List) {
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		pairs = append(pairs, Struct{1: key, 2: metadata[key]})
	}
	return pairs
}

// writer appends pages to data, and returns the structs that describe them.
type writer struct {
	data    []byte
	leaves  []leaf
	offsets [][][]int64
	rows    int64
}

func (w *writer) rowGroup(group RowGroup) Struct {
	var columns List
	var rows, size int64
	offsets := make([][]int64, len(group))
	for i, chunk := range group {
		var metadata Struct
		metadata, offsets[i] = w.chunk(chunk, w.leaves[i])
		size += metadata[ChunkDecodedSize].(int64)
		if chunk.Edit != nil {
			chunk.Edit(metadata)
		}
		columns = append(columns, Struct{ColumnFileOffset: int64(0), ColumnMetadata: metadata})
	}
	if len(group) > 0 {
		for _, page := range group[0].Pages {
			rows += int64(page.rows())
		}
	}
	w.rows, w.offsets = w.rows+rows, append(w.offsets, offsets)
	return Struct{GroupColumns: columns, GroupSize: size, GroupRows: rows}
}

func (w *writer) chunk(chunk Chunk, column leaf) (metadata Struct, offsets []int64) {
	start := int64(len(w.data))
	metadata = Struct{ChunkType: column.typ, ChunkPath: column.path, ChunkCodec: int(chunk.Codec), ChunkDataOffset: start}
	var values, decodedSize int64
	used := List{int(encodings.RLE)}
	for i, page := range chunk.Pages {
		offsets = append(offsets, int64(len(w.data)))
		encoded, size := page.build(chunk.Codec)
		w.data, decodedSize = append(w.data, encoded...), decodedSize+int64(size)
		if page.Kind != Dictionary {
			values += int64(page.Count)
		} else if i == 0 {
			metadata[ChunkDictionaryOffset], metadata[ChunkDataOffset] = start, int64(len(w.data))
		}
		if !slices.Contains(used, any(int(page.Encoding))) {
			used = append(used, int(page.Encoding))
		}
	}
	metadata[ChunkEncodings], metadata[ChunkValues] = used, values
	metadata[ChunkDecodedSize], metadata[ChunkStoredSize] = decodedSize, int64(len(w.data))-start
	return metadata, offsets
}
