package pages_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/pqgpu/parquet-gpu/internal/format/hostcodec"
	"github.com/pqgpu/parquet-gpu/internal/format/thrift"
	"github.com/pqgpu/parquet-gpu/internal/testing/testenv"
	tf "github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
)

// footerChunks reads a trusted footer. arrow-go refuses the schemas of some.
func footerChunks(data []byte) (chunks []pages.Chunk) {
	end := len(data) - 8
	r := thrift.NewReader(data[end-int(binary.LittleEndian.Uint32(data[end:])) : end])
	field := func(want int16, read func()) {
		for id, typ := r.Field(0); typ != thrift.Stop; id, typ = r.Field(id) {
			if id == want {
				read()
			} else {
				r.Skip(typ)
			}
		}
	}
	field(tf.FooterRowGroups, func() {
		_, groups := r.List()
		for group := range groups {
			field(tf.GroupColumns, func() {
				for _, n := r.List(); n > 0; n-- {
					field(tf.ColumnMetadata, func() { chunks = append(chunks, readChunk(&r, group)) })
				}
			})
		}
	})
	return chunks
}

func readChunk(r *thrift.Reader, group int) pages.Chunk {
	var numbers [tf.ChunkDictionaryOffset + 1]int64
	var path []string
	for id, typ := r.Field(0); typ != thrift.Stop; id, typ = r.Field(id) {
		switch {
		case id == tf.ChunkPath:
			for _, n := r.List(); n > 0; n-- {
				path = append(path, string(r.Binary()))
			}
		case int(id) < len(numbers) && (typ == thrift.I32 || typ == thrift.I64):
			numbers[id] = r.Int64()
		default:
			r.Skip(typ)
		}
	}
	offset := numbers[tf.ChunkDataOffset]
	if dictionary := numbers[tf.ChunkDictionaryOffset]; dictionary > 0 && dictionary < offset {
		offset = dictionary
	}
	return pages.Chunk{
		RowGroup: group, Column: strings.Join(path, "."), Offset: offset, Size: numbers[tf.ChunkStoredSize],
		Values: numbers[tf.ChunkValues], Codec: compress.Compression(numbers[tf.ChunkCodec]),
	}
}

func TestEveryChunkOfTheCorpus(t *testing.T) {
	for _, pattern := range []string{"parquet-testing/*.parquet", "parquet-testing/*/*.parquet", "writers/*.parquet"} {
		paths, err := filepath.Glob(filepath.Join(testenv.Shared(t, "corpus"), pattern))
		if err != nil || len(paths) == 0 {
			t.Fatalf("no files match %s: %v", pattern, err)
		}
		for _, path := range paths {
			t.Run(filepath.Base(path), func(t *testing.T) { checkFile(t, path) })
		}
	}
}

func checkFile(t *testing.T, path string) {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	peer := openPeer(data)
	for i, chunk := range footerChunks(data) {
		found, err := scan(t, data, chunk)
		if err != nil {
			t.Fatal(err)
		}
		decoded := checkPages(t, data, chunk, found)
		// arrow-go has no legacy LZ4, and takes no bytes for bad Snappy.
		if peer == nil || chunk.Codec == compress.Codecs.Lz4 || slices.ContainsFunc(found, onlyLevels) {
			continue
		}
		theirs, err := peer.RowGroup(chunk.RowGroup).GetColumnPageReader(i % peer.MetaData().Schema.NumColumns())
		if err != nil {
			t.Fatal(err)
		}
		for p, page := range found {
			if !theirs.Next() || theirs.Page().NumValues() != page.Values || !bytes.Equal(theirs.Page().Data(), decoded[p]) {
				t.Fatalf("arrow-go disagrees on %+v: %v", page, theirs.Err())
			}
		}
	}
}

func onlyLevels(p pages.Page) bool { return p.StoredSize == p.RepSize+p.DefSize }

// openPeer returns nil for a file that arrow-go cannot open.
func openPeer(data []byte) *file.Reader {
	defer func() { _ = recover() }()
	peer, _ := file.NewParquetReader(bytes.NewReader(data))
	return peer
}

// checkPages demands that pages add up and decompress, and returns their bytes.
func checkPages(t *testing.T, data []byte, chunk pages.Chunk, found []pages.Page) (decoded [][]byte) {
	var values int64
	for _, page := range found {
		if page.Kind != pages.Dictionary {
			values += int64(page.Values)
		}
		codec, levels := chunk.Codec, page.RepSize+page.DefSize
		if !page.Compressed {
			codec = compress.Codecs.Uncompressed
		}
		stored, body := data[page.Body:][:page.StoredSize], make([]byte, page.DecodedSize)
		copy(body, stored[:levels])
		if err := hostcodec.Decompress(codec, body[levels:], stored[levels:]); err != nil || page.Damaged {
			t.Fatalf("%+v: %v", page, err)
		}
		decoded = append(decoded, body)
	}
	if values != chunk.Values {
		t.Errorf("%+v: the pages hold %d values", chunk, values)
	}
	return decoded
}
