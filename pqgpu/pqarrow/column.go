package pqarrow

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	arrowgo "github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
)

// ColumnReader reads one top-level field in batches, across row groups. It holds no
// memory of the allocator between batches, so it need not be released.
type ColumnReader struct {
	*columnReader
}

// NextBatch returns the next size rows, or as many as are left.
func (c *ColumnReader) NextBatch(size int64) (*arrow.Chunked, error) {
	if err := c.LoadBatch(size); err != nil {
		return nil, err
	}
	return c.BuildArray(size)
}

// columnReader is embedded so that, as in arrow-go, a ColumnReader that is not a
// pointer has these methods too.
type columnReader struct {
	stream *stream
	field  arrow.Field
	loaded *arrow.Chunked
	levels levelReader
	refs   atomic.Int64
}

// newColumnReader returns nil if none of the field's columns is included.
func (fr *FileReader) newColumnReader(field int, included filter, rowGroups []int) (*ColumnReader, error) {
	if n := len(fr.Manifest.Fields); field < 0 || field >= n {
		return nil, fmt.Errorf("%w: invalid column index chosen %d, there are only %d columns", arrow.ErrIndex, field, n)
	}
	shape, covered := prune(&fr.Manifest.Fields[field], included)
	if covered == nothing {
		_, err := fr.countRows(rowGroups)
		return nil, err
	}
	s, err := fr.streamOf([]schema.Shape{shape}, rowGroups)
	if err != nil {
		return nil, err
	}
	s.droppable = true
	c := &columnReader{stream: s, field: shape.Field, levels: levelReader{source: fr.source, field: field, stream: s}}
	c.refs.Store(1)
	return &ColumnReader{c}, nil
}

// Field returns the field that is read, without the columns that are not.
func (c *columnReader) Field() *arrow.Field { return &c.field }

// IsOrHasRepeatedChild reports whether all of the field's columns are in lists or maps.
func (c *columnReader) IsOrHasRepeatedChild() bool { return isRepeated(c.stream.file.Tree.Fields[0]) }

// LoadBatch reads the next rows, for BuildArray to return.
func (c *columnReader) LoadBatch(rows int64) error {
	c.dropLoaded()
	from := c.stream.next
	fields, err := c.stream.chunked(context.Background(), rows)
	if err == nil {
		c.loaded = fields[0]
	}
	c.levels.from, c.levels.to = from, c.stream.next
	return err
}

// BuildArray hands over the rows of the last LoadBatch, or nil if it has done so.
func (c *columnReader) BuildArray(int64) (*arrow.Chunked, error) {
	loaded := c.loaded
	c.loaded = nil
	return loaded, nil
}

// GetDefLevels returns the definition levels of the last batch, in the field's first
// column that is not in a list, or else in its first.
func (c *columnReader) GetDefLevels() ([]int16, error) {
	return c.levels.get((*arrowgo.ColumnReader).GetDefLevels)
}

// GetRepLevels returns the repetition levels that go with GetDefLevels.
func (c *columnReader) GetRepLevels() ([]int16, error) {
	return c.levels.get((*arrowgo.ColumnReader).GetRepLevels)
}

// SeekToRow makes a row the next one. It counts within the reader's row groups.
func (c *columnReader) SeekToRow(row int64) error {
	if len(c.stream.rowGroups) == 0 {
		return nil
	}
	if row < 0 || row >= c.stream.rows {
		return fmt.Errorf("%w: invalid row index %d, row group subset only has %d total rows", arrow.ErrInvalid, row, c.stream.rows)
	}
	c.stream.seek(row)
	return nil
}

// Retain adds a reference.
func (c *columnReader) Retain() { c.refs.Add(1) }

// Release drops a reference, and with the last one frees what was decoded ahead.
func (c *columnReader) Release() {
	if c.refs.Add(-1) == 0 {
		c.dropLoaded()
		c.stream.close()
		c.levels.close()
	}
}

func (c *columnReader) dropLoaded() {
	if c.loaded != nil {
		c.loaded.Release()
		c.loaded = nil
	}
}
