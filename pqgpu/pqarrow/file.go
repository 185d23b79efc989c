// Package pqarrow is a drop-in for arrow-go's package of the same name. Change
//
//	import "github.com/apache/arrow-go/v18/parquet/pqarrow"
//
// to this package, and reads give the same schemas and records from pqgpu's engine:
// on all cores, or on a GPU when there is one and the read is large. The environment
// variable PQGPU_BACKEND, if it is "gpu" or "cpu", overrides that choice. Writing,
// properties and the mapping of schemas are arrow-go's own.
//
// As in arrow-go, nothing runs between calls. docs/pqarrow.md lists the differences.
package pqarrow

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
)

// ReadTable reads a whole file. Unlike file.NewParquetReader, it checks the footer
// before it trusts it. The reader properties may be nil.
func ReadTable(
	ctx context.Context, r parquet.ReaderAtSeeker, props *parquet.ReaderProperties, arrProps ArrowReadProperties, mem memory.Allocator,
) (arrow.Table, error) {
	rdr, checked, err := open(r, props)
	if err != nil {
		return nil, err
	}
	fr, err := NewFileReader(rdr, arrProps, mem)
	if err != nil {
		return nil, err
	}
	fr.source.useFooter(checked)
	return fr.ReadTable(ctx)
}

// FileReader reads a Parquet file as tables, records or columns. Any number of its
// readers may be used at once.
//
// A column index counts the file's leaf columns, and a field index the top-level
// fields. Row groups are read in the order given.
type FileReader struct {
	rdr    *file.Reader
	mapped *pqschema.Schema // what Manifest was made from
	source *source

	Props    ArrowReadProperties
	Manifest *SchemaManifest
}

// NewFileReader returns a reader whose arrays have buffers from mem. It reads nothing
// yet, and rdr must stay open until the last read.
func NewFileReader(rdr *file.Reader, props ArrowReadProperties, mem memory.Allocator) (*FileReader, error) {
	meta := rdr.MetaData()
	if err := schema.CheckStored(meta.KeyValueMetadata()); err != nil {
		return nil, err
	}
	mapped, err := mappable(meta)
	if err != nil {
		return nil, err
	}
	manifest, err := NewSchemaManifest(mapped, meta.KeyValueMetadata(), &props)
	if err != nil {
		return nil, err
	}
	return &FileReader{rdr: rdr, mapped: mapped, source: newSource(rdr, mem), Props: props, Manifest: manifest}, nil
}

// ParquetReader returns the reader that was given to [NewFileReader].
func (fr *FileReader) ParquetReader() *file.Reader { return fr.rdr }

// Schema returns the Arrow schema of the whole file, with its stored metadata.
func (fr *FileReader) Schema() (*arrow.Schema, error) {
	return FromParquet(fr.mapped, &fr.Props, fr.rdr.MetaData().KeyValueMetadata())
}

// ReadTable reads the whole file.
func (fr *FileReader) ReadTable(ctx context.Context) (arrow.Table, error) {
	return fr.ReadRowGroups(ctx, upTo(fr.rdr.MetaData().NumColumns()), upTo(fr.rdr.NumRowGroups()))
}

// ReadRowGroups reads some columns of some row groups. A nil list means none.
func (fr *FileReader) ReadRowGroups(ctx context.Context, indices, rowGroups []int) (arrow.Table, error) {
	s, err := fr.newStream(indices, rowGroups)
	if err != nil {
		return nil, err
	}
	defer s.close()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if s.schema.NumFields() == 0 {
		return array.NewTable(s.schema, []arrow.Column{}, 0), nil
	}
	chunked, err := s.chunked(ctx, s.rows)
	defer releaseAll(chunked)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, err
	}
	columns := make([]arrow.Column, len(chunked))
	for i := range columns {
		columns[i] = *arrow.NewColumn(s.schema.Field(i), chunked[i])
		defer columns[i].Release()
	}
	return array.NewTable(s.schema, columns, s.rows), nil
}

// GetRecordReader returns a reader of some columns of some row groups. A nil list
// means all. Batches have Props.BatchSize rows, across row groups, or all the rows if
// that is not positive. As in arrow-go, the context does not govern the reader.
func (fr *FileReader) GetRecordReader(ctx context.Context, colIndices, rowGroups []int) (RecordReader, error) {
	if colIndices == nil {
		colIndices = upTo(fr.rdr.MetaData().NumColumns())
	}
	if rowGroups == nil {
		rowGroups = upTo(fr.rdr.NumRowGroups())
	}
	s, err := fr.newStream(colIndices, rowGroups)
	if err != nil {
		return nil, err
	}
	if s.schema.NumFields() == 0 {
		return nil, errors.New("no leaf column readers matched col indices")
	}
	return newRecordReader(s, fr.Props.BatchSize), nil
}

// GetColumn returns a reader of the top-level field i, through all row groups.
func (fr *FileReader) GetColumn(ctx context.Context, i int) (*ColumnReader, error) {
	return fr.newColumnReader(i, everyColumn, upTo(fr.rdr.NumRowGroups()))
}

// GetFieldReader returns a reader of some columns of the top-level field i, or nil if
// it has none of them. A column is included if it is a key of includedLeaves.
func (fr *FileReader) GetFieldReader(ctx context.Context, i int, includedLeaves map[int]bool, rowGroups []int) (*ColumnReader, error) {
	if n := len(fr.Manifest.Fields); i < 0 || i >= n {
		return nil, fmt.Errorf("%w: invalid field index chosen %d, there are only %d fields", arrow.ErrIndex, i, n)
	}
	return fr.newFieldReader(i, keyOf(includedLeaves), rowGroups)
}

// newFieldReader is newColumnReader, but fails at once if a column cannot be reached.
func (fr *FileReader) newFieldReader(field int, included filter, rowGroups []int) (*ColumnReader, error) {
	reader, err := fr.newColumnReader(field, included, rowGroups)
	if reader == nil {
		return nil, err
	}
	if err := reader.stream.probe(); err != nil {
		return nil, err
	}
	return reader, nil
}

// GetFieldReaders returns a reader for each top-level field that holds one of the
// columns, and the schema of those readers.
func (fr *FileReader) GetFieldReaders(ctx context.Context, colIndices, rowGroups []int) ([]*ColumnReader, *arrow.Schema, error) {
	indices, err := fr.Manifest.GetFieldIndices(colIndices)
	if err != nil {
		return nil, nil, err
	}
	readers, fields, included := make([]*ColumnReader, len(indices)), make([]arrow.Field, len(indices)), oneOf(colIndices)
	for i, index := range indices {
		// Readers hold nothing until they read, so an error leaves nothing to release.
		if readers[i], err = fr.newFieldReader(index, included, rowGroups); err != nil {
			return nil, nil, err
		}
		fields[i] = *readers[i].Field()
	}
	return readers, arrow.NewSchema(fields, fr.Manifest.SchemaMeta), nil
}

// ReadColumn reads as many rows from rdr as the row groups have.
func (fr *FileReader) ReadColumn(rowGroups []int, rdr *ColumnReader) (*arrow.Chunked, error) {
	rows, err := fr.countRows(rowGroups)
	if err != nil {
		return nil, err
	}
	return rdr.NextBatch(rows)
}

// RowGroup returns a reader of one row group.
func (fr *FileReader) RowGroup(idx int) RowGroupReader { return RowGroupReader{fr, idx} }

// RowGroupReader reads one row group.
type RowGroupReader struct {
	file  *FileReader
	index int
}

// ReadTable reads some columns of the row group.
func (rgr RowGroupReader) ReadTable(ctx context.Context, colIndices []int) (arrow.Table, error) {
	return rgr.file.ReadRowGroups(ctx, colIndices, []int{rgr.index})
}

// Column returns a reader of the row group's top-level field idx.
func (rgr RowGroupReader) Column(idx int) ColumnChunkReader { return ColumnChunkReader{rgr, idx} }

// ColumnChunkReader reads one top-level field of one row group.
type ColumnChunkReader struct {
	group RowGroupReader
	field int
}

// Read reads all of its rows.
func (ccr ColumnChunkReader) Read(ctx context.Context) (*arrow.Chunked, error) {
	fr, rowGroups := ccr.group.file, []int{ccr.group.index}
	rdr, err := fr.newColumnReader(ccr.field, everyColumn, rowGroups)
	if err != nil {
		return nil, err
	}
	defer rdr.Release()
	return fr.ReadColumn(rowGroups, rdr)
}

// countRows checks the indices of row groups, and returns their rows.
func (fr *FileReader) countRows(rowGroups []int) (rows int64, err error) {
	all := fr.rdr.MetaData().RowGroups
	for _, i := range rowGroups {
		if i < 0 || i >= len(all) {
			return 0, fmt.Errorf("%w: invalid row group specified: %d, file only has %d row groups", arrow.ErrIndex, i, len(all))
		}
		rows += all[i].NumRows
	}
	return rows, nil
}

// upTo returns the numbers from 0 to n-1.
func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func releaseAll[T interface{ Release() }](items []T) {
	for _, item := range items {
		item.Release()
	}
}
