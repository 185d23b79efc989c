package footer

import (
	"fmt"

	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/pages"
)

// chunkPadding is room for the dictionary page's header, which parquet-mr left
// out of a chunk's size before 1.2.9 (PARQUET-816).
const chunkPadding = 100

// Chunk describes the pages of one column in one row group.
func (f *File) Chunk(rowGroup int, leaf *schema.Leaf) (pages.Chunk, error) {
	place := pages.Place{RowGroup: rowGroup, Column: leaf.Path, Page: -1, Offset: -1}
	group := f.Meta.RowGroups[rowGroup]
	if got, want := len(group.Columns), f.Meta.NumColumns(); got != want {
		return pages.Chunk{}, corrupt(place, pages.BadFooter, "the row group has %d columns and the schema %d", got, want)
	}
	column := group.Columns[leaf.Column]
	if path := column.GetFilePath(); path != "" {
		return pages.Chunk{}, &pages.UnsupportedError{Place: place, Feature: fmt.Sprintf("a column chunk in another file, %q,", path)}
	}
	meta := column.MetaData
	var decryptor *chunkDecryptor
	if column.IsSetCryptoMetadata() {
		var err error
		if decryptor, err = f.decryptor(place, leaf.Column); err != nil {
			return pages.Chunk{}, err
		}
		if column.IsSetEncryptedColumnMetadata() {
			plain, err := decryptor.columnMetadata(column.EncryptedColumnMetadata)
			if err != nil {
				return pages.Chunk{}, corrupt(place, pages.DecryptionFailed, "the column's metadata: %v", err)
			}
			if _, err := decode(&meta, plain); err != nil {
				return pages.Chunk{}, corrupt(place, pages.BadFooter, "%v", err)
			}
		}
	}
	switch {
	case meta == nil:
		return pages.Chunk{}, corrupt(place, pages.BadFooter, "the chunk has no metadata")
	case int64(meta.Type) != int64(leaf.Physical):
		return pages.Chunk{}, corrupt(place, pages.BadFooter, "the chunk holds %v and the schema says %v", meta.Type, leaf.Physical)
	case meta.NumValues < 0 || meta.TotalUncompressedSize < 0:
		return pages.Chunk{}, corrupt(place, pages.BadFooter, "the chunk claims %d values in %d bytes", meta.NumValues, meta.TotalUncompressedSize)
	case leaf.MaxRep() == 0 && meta.NumValues < group.NumRows:
		return pages.Chunk{}, corrupt(place, pages.RowCountMismatch, "%d values for %d rows", meta.NumValues, group.NumRows)
	}
	chunk := pages.Chunk{
		RowGroup:    rowGroup,
		Column:      leaf.Path,
		Offset:      meta.DataPageOffset,
		Size:        meta.TotalCompressedSize,
		DecodedSize: meta.TotalUncompressedSize,
		Values:      meta.NumValues,
		Codec:       compress.Compression(meta.Codec),
	}
	// Writers put 0 for a page that is absent: the dictionary page, or the first
	// data page of an empty chunk.
	dictionary := meta.GetDictionaryPageOffset()
	hasDictionary := dictionary > 0 && (dictionary < chunk.Offset || chunk.Offset == 0)
	if hasDictionary {
		chunk.Offset = dictionary
	}
	if decryptor != nil {
		decryptor.hasDictionary = hasDictionary
		chunk.Decryptor = decryptor
	}
	return f.bound(chunk, place)
}

// bound checks that a chunk lies within the file, and pads it if need be.
func (f *File) bound(chunk pages.Chunk, place pages.Place) (pages.Chunk, error) {
	if chunk.Values == 0 && chunk.Offset == 0 {
		chunk.Size = 0
		return chunk, nil
	}
	if chunk.Offset < magicSize || chunk.Size < 0 || chunk.Size > f.size-chunk.Offset {
		return pages.Chunk{}, corrupt(place, pages.BadChunkRange,
			"%d bytes at offset %d in a file of %d", chunk.Size, chunk.Offset, f.size)
	}
	if f.padded {
		chunk.Size += min(chunkPadding, f.size-chunk.Offset-chunk.Size)
	}
	return chunk, nil
}
