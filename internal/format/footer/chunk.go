package footer

import (
	"fmt"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/pages"
)

// chunkPadding is room for the dictionary page's header, which parquet-mr left
// out of a chunk's size before 1.2.9 (PARQUET-816).
const chunkPadding = 100

// Chunk is a column chunk, with what the footer says of its pages. Those are only hints.
type Chunk struct {
	pages.Chunk
	DictionarySize int64 // stored bytes; at most Size
	DataPages      int64 // at least 1
	PagesCounted   bool  // that is the writer's count, and not a guess
}

// usualPageSize is what most writers aim at, before compression.
const usualPageSize = 1 << 20

// Chunk describes the pages of one column in one row group.
func (f *File) Chunk(rowGroup int, leaf *schema.Leaf) (Chunk, error) {
	place := pages.Place{RowGroup: rowGroup, Column: leaf.Path, Page: -1, Offset: -1}
	column, err := f.Column(rowGroup, leaf.Column)
	if err != nil {
		return Chunk{}, corrupt(place, pages.BadFooter, "%v", err)
	}
	if len(column.filePath) > 0 {
		return Chunk{}, &pages.UnsupportedError{Place: place, Feature: fmt.Sprintf("a column chunk in another file, %q,", column.filePath)}
	}
	var decryptor *chunkDecryptor
	if column.crypto != nil {
		if decryptor, err = f.decrypt(&column, place, leaf.Column); err != nil {
			return Chunk{}, err
		}
	}
	switch rows := f.Rows(rowGroup); {
	case !column.hasMetadata:
		return Chunk{}, corrupt(place, pages.BadFooter, "the chunk has no metadata")
	case int64(column.physical) != int64(leaf.Physical):
		return Chunk{}, corrupt(place, pages.BadFooter, "the chunk holds %v and the schema says %v", parquet.Type(column.physical), leaf.Physical)
	case column.values < 0 || column.decodedSize < 0:
		return Chunk{}, corrupt(place, pages.BadFooter, "the chunk claims %d values in %d bytes", column.values, column.decodedSize)
	case leaf.MaxRep() == 0 && column.values < rows:
		return Chunk{}, corrupt(place, pages.RowCountMismatch, "%d values for %d rows", column.values, rows)
	}
	chunk := pages.Chunk{
		RowGroup:    rowGroup,
		Column:      leaf.Path,
		Offset:      column.DataPageOffset,
		Size:        column.size,
		DecodedSize: column.decodedSize,
		Values:      column.values,
		Codec:       compress.Compression(column.codec),
	}
	// Writers put 0 for a page that is absent: the dictionary page, or the first
	// data page of an empty chunk.
	dictionary := column.dictionaryOffset
	hasDictionary := dictionary > 0 && (dictionary < chunk.Offset || chunk.Offset == 0)
	if hasDictionary {
		chunk.Offset = dictionary
	}
	if decryptor != nil {
		decryptor.hasDictionary = hasDictionary
		chunk.Decryptor = decryptor
	}
	if chunk, err = f.bound(chunk, place); err != nil {
		return Chunk{}, err
	}
	described := Chunk{Chunk: chunk, DataPages: column.dataPages, PagesCounted: column.dataPages > 0}
	if hasDictionary {
		described.DictionarySize = min(max(column.DataPageOffset-dictionary, 0), chunk.Size)
	}
	if described.DataPages <= 0 {
		described.DataPages = chunk.DecodedSize/usualPageSize + 1
	}
	return described, nil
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
