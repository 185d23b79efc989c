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

// position returns that of a chunk, and its decryptor or nil.
func (f *File) position(place pages.Place, index int) (_ *position, decryptor *chunkDecryptor, err error) {
	if c := f.contentsOf(place.RowGroup); c != nil && len(c.chunks) == f.Meta.NumColumns() && c.chunks[index].simple {
		return &c.chunks[index].position, nil, nil
	}
	column, err := f.Column(place.RowGroup, index)
	if err != nil {
		return nil, nil, corrupt(place, pages.BadFooter, "%v", err)
	}
	if len(column.filePath) > 0 {
		return nil, nil, &pages.UnsupportedError{Place: place, Feature: fmt.Sprintf("a column chunk in another file, %q,", column.filePath)}
	}
	if column.crypto != nil {
		decryptor, err = f.decrypt(&column, place, index)
	}
	if err == nil && !column.hasMetadata {
		err = corrupt(place, pages.BadFooter, "the chunk has no metadata")
	}
	return new(column.position), decryptor, err
}

// Chunk describes the pages of one column in one row group.
func (f *File) Chunk(rowGroup int, leaf *schema.Leaf) (Chunk, error) {
	place := pages.Place{RowGroup: rowGroup, Column: leaf.Path, Page: -1, Offset: -1}
	column, decryptor, err := f.position(place, leaf.Column)
	switch rows := f.Rows(rowGroup); {
	case err != nil:
		return Chunk{}, err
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
	described := Chunk{Chunk: chunk, DataPages: int64(column.dataPages), PagesCounted: column.dataPages > 0}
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
