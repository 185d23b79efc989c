package pqarrow_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/pqgpu/pqarrow"
)

type columnReader interface {
	comparable
	NextBatch(int64) (*arrow.Chunked, error)
	GetDefLevels() ([]int16, error)
	GetRepLevels() ([]int16, error)
	Field() *arrow.Field
	SeekToRow(int64) error
	IsOrHasRepeatedChild() bool
	Release()
}

// fileReader is the FileReader of either package.
type fileReader[C columnReader] interface {
	ParquetReader() *file.Reader
	Schema() (*arrow.Schema, error)
	ReadTable(context.Context) (arrow.Table, error)
	ReadRowGroups(ctx context.Context, columns, rowGroups []int) (arrow.Table, error)
	GetRecordReader(ctx context.Context, columns, rowGroups []int) (pqarrow.RecordReader, error)
	GetColumn(context.Context, int) (C, error)
	GetFieldReaders(ctx context.Context, columns, rowGroups []int) ([]C, *arrow.Schema, error)
	ReadColumn([]int, C) (*arrow.Chunked, error)
}

// event is something that a call gave.
type event struct {
	what string
	rows []any
}

// driver makes seeded random calls, and logs all that a program could see of them.
type driver[C columnReader] struct {
	*rand.Rand
	fr  fileReader[C]
	log []event
	// loose is set once part of a nested field is selected, for which arrow-go's types
	// do not describe its arrays.
	loose bool
	flaws []error // of arrays
}

const scripts = 5

// run makes the calls of a script, and returns the first error that they should not give.
func (d *driver[C]) run(script int) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	ctx := context.Background()
	switch script {
	case 0:
		d.schema(must(d.fr.Schema()))
		d.table(must(d.fr.ReadTable(ctx)))
	case 1:
		d.table(must(d.fr.ReadRowGroups(ctx, d.columns(), d.rowGroups())))
	case 2:
		d.records(ctx)
	case 3:
		fields := d.fr.ParquetReader().MetaData().Schema.Root().NumFields()
		d.batches(must(d.fr.GetColumn(ctx, d.IntN(fields))), d.rows(nil))
	case 4:
		groups := d.rowGroups()
		readers, schema, err := d.fr.GetFieldReaders(ctx, d.columns(), groups)
		d.schema(must(schema, err))
		for _, reader := range readers {
			d.chunked(must(d.fr.ReadColumn(groups, reader)))
			reader.Release()
		}
	}
	return nil
}

func (d *driver[C]) note(format string, args ...any) {
	d.log = append(d.log, event{what: fmt.Sprintf(format, args...)})
}

// columns returns nil, or columns in any order and with repeats: usually all of some fields.
func (d *driver[C]) columns() (columns []int) {
	schema := d.fr.ParquetReader().MetaData().Schema
	d.loose = d.IntN(4) == 0
	for range d.IntN(5) {
		chosen := d.IntN(schema.NumColumns())
		for _, i := range d.Perm(schema.NumColumns()) {
			if i == chosen || !d.loose && schema.ColumnRoot(i) == schema.ColumnRoot(chosen) {
				columns = append(columns, i)
			}
		}
	}
	d.note("columns %v", columns)
	return columns
}

// rowGroups returns nil, or row groups in any order and with repeats.
func (d *driver[C]) rowGroups() (groups []int) {
	if n := d.fr.ParquetReader().NumRowGroups(); n > 0 {
		for range d.IntN(4) {
			groups = append(groups, d.IntN(n))
		}
	}
	d.note("row groups %v", groups)
	return groups
}

// rows counts the rows of some row groups, or for nil of all.
func (d *driver[C]) rows(groups []int) (rows int64) {
	meta := d.fr.ParquetReader().MetaData()
	if groups == nil {
		groups = upTo(len(meta.RowGroups))
	}
	for _, group := range groups {
		rows += meta.RowGroups[group].NumRows
	}
	return rows
}

// seek sometimes moves to a row, or tries one that is not there.
func (d *driver[C]) seek(seekToRow func(int64) error, rows int64) {
	for _, column := range d.fr.ParquetReader().MetaData().Schema.Columns() {
		if column.MaxRepetitionLevel() > 0 {
			return // arrow-go's seek mixes up the elements of lists.
		}
	}
	// arrow-go refuses rows beyond the file's, even if row groups are repeated.
	if row := d.Int64N(min(rows, d.rows(nil))+2) - 1; d.IntN(4) == 0 && rows > 0 {
		if err := seekToRow(row); row >= 0 && row < rows {
			d.note("seek to %d", must(row, err))
		} else {
			d.note("seek to %d fails: %t", row, err != nil)
		}
	}
}

func (d *driver[C]) records(ctx context.Context) {
	groups := d.rowGroups()
	reader := must(d.fr.GetRecordReader(ctx, d.columns(), groups))
	defer reader.Release()
	d.schema(reader.Schema())
	for range 12 {
		d.seek(reader.SeekToRow, d.rows(groups))
		if d.IntN(2) == 0 {
			d.note("Next: %t", reader.Next())
		} else if _, err := reader.Read(); errors.Is(err, io.EOF) {
			d.note("Read: %v", err)
		}
		if must(0, reader.Err()); reader.RecordBatch() == nil {
			return
		}
		for _, values := range reader.RecordBatch().Columns() {
			d.arrays(values)
		}
	}
}

func (d *driver[C]) batches(reader C, rows int64) {
	defer reader.Release()
	d.note("%s, repeated: %t", describe(*reader.Field()), reader.IsOrHasRepeatedChild())
	for range 6 {
		d.seek(reader.SeekToRow, rows)
		d.chunked(must(reader.NextBatch(1 + d.Int64N(rows/2+1))))
		if d.IntN(3) == 0 {
			d.note("levels %v %v", must(reader.GetDefLevels()), repLevels(reader))
		}
	}
}

// repLevels does not ask for levels that a column lacks, since arrow-go panics.
func repLevels[C columnReader](reader C) []int16 {
	if !reader.IsOrHasRepeatedChild() {
		return nil
	}
	return must(reader.GetRepLevels())
}

func (d *driver[C]) table(table arrow.Table) {
	defer table.Release()
	d.schema(table.Schema())
	d.note("%d rows", table.NumRows())
	for i := range int(table.NumCols()) {
		table.Column(i).Data().Retain()
		d.chunked(table.Column(i).Data())
	}
}

func (d *driver[C]) chunked(chunked *arrow.Chunked) {
	defer chunked.Release()
	if chunked.DataType().ID() != arrow.DICTIONARY && chunked.Len() > 0 {
		d.note("%d chunks", len(chunked.Chunks()))
	}
	d.arrays(chunked.Chunks()...)
}

func (d *driver[C]) arrays(chunks ...arrow.Array) {
	var rows []any
	nulls := 0
	for _, chunk := range chunks {
		record := recordOf(chunk)
		rows, nulls = append(rows, randomfile.Rows(record)...), nulls+chunk.NullN()
		record.Release()
		d.flaws = append(d.flaws, array.Validate(chunk), checkCompact(chunk.Data()))
	}
	d.log = append(d.log, event{fmt.Sprint(nulls, " nulls"), rows})
}

// checkCompact refuses what arrow-go's reader never gives: an offset, an unknown count
// of nulls, or elements outside the lists.
func checkCompact(data arrow.ArrayData) error {
	if data.Offset() != 0 || data.NullN() < 0 {
		return fmt.Errorf("%v has the offset %d and %d nulls", data.DataType(), data.Offset(), data.NullN())
	}
	values := array.MakeFromData(data)
	defer values.Release()
	if lists, ok := values.(array.ListLike); ok && lists.Len() > 0 {
		from, _ := lists.ValueOffsets(0)
		if _, to := lists.ValueOffsets(lists.Len() - 1); from != 0 || int(to) != lists.ListValues().Len() {
			return fmt.Errorf("%v uses elements [%d, %d) of %d", data.DataType(), from, to, lists.ListValues().Len())
		}
	}
	var errs []error
	for _, child := range data.Children() {
		errs = append(errs, checkCompact(child))
	}
	return errors.Join(errs...)
}

func (d *driver[C]) schema(schema *arrow.Schema) {
	d.note("%d fields, %v", schema.NumFields(), schema.Metadata())
	for _, field := range schema.Fields() {
		if !d.loose {
			d.note("%s", describe(field))
		}
	}
}

// describe spells out a field with the metadata of all its parts.
func describe(field arrow.Field) string {
	keys := slices.Sorted(slices.Values(field.Metadata.Keys()))
	text := fmt.Sprint(field.Name, field.Type.Fingerprint(), field.Type.Name(), field.Nullable, keys, field.Metadata.ToMap())
	if nested, ok := field.Type.(arrow.NestedType); ok {
		for _, child := range nested.Fields() {
			text += "(" + describe(child) + ")"
		}
	}
	return text
}
