package randomfile

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

func (f *File) write(r *rand.Rand, storeSchema bool, overrides []parquet.WriterProperty) error {
	root := schema.MustGroup(schema.NewGroupNode("schema", parquet.Repetitions.Required, nodes(f.fields), -1))
	var out bytes.Buffer
	properties := parquet.NewWriterProperties(append(f.properties(r, schema.NewSchema(root)), overrides...)...)
	w, err := file.NewParquetWriterWithError(&out, root, file.WithWriterProps(properties))
	if err != nil {
		return err
	}
	if storeSchema {
		var message bytes.Buffer
		err = errors.Join(
			ipc.NewWriter(&message, ipc.WithSchema(f.Schema())).Close(),
			w.AppendKeyValueMetadata("ARROW:schema", base64.StdEncoding.EncodeToString(message.Bytes())))
	}
	rows := f.rows
	for _, n := range f.Groups {
		err, rows = errors.Join(err, f.writeGroup(w, rows[:n])), rows[n:]
	}
	err = errors.Join(err, w.Close())
	f.Bytes = out.Bytes()
	return err
}

func nodes(fields []*field) (list schema.FieldList) {
	for _, f := range fields {
		list = append(list, f.node())
	}
	return list
}

func (f *field) node() schema.Node {
	repetition := parquet.Repetitions.Required
	if f.nullable {
		repetition = parquet.Repetitions.Optional
	}
	annotated := func(logical schema.LogicalType, name string, children []*field) schema.Node {
		repeated := schema.MustGroup(schema.NewGroupNode(name, parquet.Repetitions.Repeated, nodes(children), -1))
		return schema.MustGroup(schema.NewGroupNodeLogical(f.name, repetition, schema.FieldList{repeated}, logical, -1))
	}
	switch f.kind {
	case structKind:
		return schema.MustGroup(schema.NewGroupNode(f.name, repetition, nodes(f.children), -1))
	case listKind:
		return annotated(schema.NewListLogicalType(), "list", f.children)
	case mapKind:
		return annotated(schema.MapLogicalType{}, "key_value", f.children[0].children)
	}
	length := -1
	if f.leaf.physical == types.FixedLenByteArray {
		length = f.leaf.length
	}
	return schema.MustPrimitive(schema.NewPrimitiveNodeLogical(f.name, repetition, f.leaf.logical, f.leaf.physical, length, -1))
}

var (
	enc = parquet.Encodings
	// encodings lists what each type allows besides PLAIN and dictionaries.
	encodings = map[parquet.Type][]parquet.Encoding{
		types.Boolean:           {enc.RLE},
		types.Int32:             {enc.DeltaBinaryPacked, enc.ByteStreamSplit},
		types.Int64:             {enc.DeltaBinaryPacked, enc.ByteStreamSplit},
		types.Float:             {enc.ByteStreamSplit, enc.ALP},
		types.Double:            {enc.ByteStreamSplit, enc.ALP},
		types.ByteArray:         {enc.DeltaLengthByteArray, enc.DeltaByteArray},
		types.FixedLenByteArray: {enc.ByteStreamSplit}, // arrow-go cannot write their DELTA_BYTE_ARRAY
	}
)

func (f *File) properties(r *rand.Rand, columns *schema.Schema) []parquet.WriterProperty {
	version, pageSize := pick(r, parquet.DataPageV1, parquet.DataPageV2), pick[int64](r, 1, 200, 2000, 1<<20)
	batch, dictionarySize := pick[int64](r, 37, 100, 1024), pick[int64](r, 50, 1000, 1<<20)
	f.layout = fmt.Sprintf("V%d pages of %d bytes, written %d levels at a time; dictionaries of %d bytes",
		version+1, pageSize, batch, dictionarySize)
	properties := []parquet.WriterProperty{
		parquet.WithDataPageVersion(version), parquet.WithDataPageSize(pageSize), parquet.WithBatchSize(batch),
		parquet.WithDictionaryPageSizeLimit(dictionarySize), parquet.WithStats(r.IntN(2) == 0), parquet.WithALPEncoding(true),
		parquet.WithVersion(pick(r, parquet.V1_0, parquet.V2_LATEST)),
	}
	for i := range columns.NumColumns() {
		path, c := columns.Column(i).Path(), compress.Codecs
		encoding := pick(r, append([]parquet.Encoding{enc.Plain}, encodings[columns.Column(i).PhysicalType()]...)...)
		codec := pick(r, c.Uncompressed, c.Uncompressed, c.Uncompressed, c.Snappy, c.Snappy, c.Snappy, c.Lz4Raw, c.Zstd, c.Gzip, c.Brotli)
		dictionary := r.IntN(2) == 0
		properties = append(properties,
			parquet.WithEncodingFor(path, encoding), parquet.WithDictionaryFor(path, dictionary),
			parquet.WithDictionaryCostFallbackFor(path, false),
			parquet.WithCompressionFor(path, codec), parquet.WithCompressionLevelFor(path, 1))
		f.layout += fmt.Sprintf("\n%s: %v, %v, dictionary %t, %v", path, columns.Column(i).PhysicalType(), encoding, dictionary, codec)
	}
	return properties
}

// column is a leaf's part of a row group.
type column struct {
	rep, def []int16
	values   [][]byte
}

// levels says where a value is: the levels that it starts with, and the lists around it.
type levels struct{ rep, def, depth int16 }

// shred appends a value to the columns of the leaves below f, as in the Dremel paper.
func (f *field) shred(columns map[*field]*column, value any, at levels) {
	if value != nil && f.nullable {
		at.def++
	}
	items, _ := value.([]any)
	switch {
	case value != nil && f.kind == structKind:
		for i, child := range f.children {
			child.shred(columns, items[i], at)
		}
	case len(items) > 0:
		at.def, at.depth = at.def+1, at.depth+1
		for _, item := range items {
			f.children[0].shred(columns, item, at)
			at.rep = at.depth
		}
	default:
		for _, leaf := range f.leaves() {
			c := columns[leaf]
			c.rep, c.def = append(c.rep, at.rep), append(c.def, at.def)
			if bytes, ok := value.(string); ok && leaf.leaf.plain != nil {
				c.values = append(c.values, leaf.leaf.plain(bytes))
			} else if ok {
				c.values = append(c.values, []byte(bytes))
			}
		}
	}
}

func (f *File) writeGroup(w *file.Writer, rows []any) error {
	columns, leaves := map[*field]*column{}, leavesOf(f.fields)
	for _, leaf := range leaves {
		columns[leaf] = new(column)
	}
	root := field{kind: structKind, children: f.fields}
	for _, row := range rows {
		root.shred(columns, row, levels{})
	}
	group, err := w.AppendRowGroupChecked()
	if err != nil {
		return err
	}
	for _, leaf := range leaves {
		chunk, err := group.NextColumn()
		if err == nil {
			err = columns[leaf].write(chunk)
		}
		if err != nil {
			return err
		}
	}
	return group.Close()
}

func (c *column) write(chunk file.ColumnChunkWriter) error {
	switch w := chunk.(type) {
	case *file.BooleanColumnChunkWriter:
		return writeAs(c, w.WriteBatch, func(v []byte) bool { return v[0] == 1 })
	case *file.Int32ColumnChunkWriter:
		return writeAs(c, w.WriteBatch, func(v []byte) int32 { return int32(le.Uint32(v)) })
	case *file.Int64ColumnChunkWriter:
		return writeAs(c, w.WriteBatch, func(v []byte) int64 { return int64(le.Uint64(v)) })
	case *file.Int96ColumnChunkWriter:
		return writeAs(c, w.WriteBatch, func(v []byte) parquet.Int96 { return parquet.Int96(v) })
	case *file.Float32ColumnChunkWriter:
		return writeAs(c, w.WriteBatch, func(v []byte) float32 { return math.Float32frombits(le.Uint32(v)) })
	case *file.Float64ColumnChunkWriter:
		return writeAs(c, w.WriteBatch, func(v []byte) float64 { return math.Float64frombits(le.Uint64(v)) })
	case *file.ByteArrayColumnChunkWriter:
		return writeAs(c, w.WriteBatch, func(v []byte) parquet.ByteArray { return v })
	case *file.FixedLenByteArrayColumnChunkWriter:
		return writeAs(c, w.WriteBatch, func(v []byte) parquet.FixedLenByteArray { return v })
	}
	return fmt.Errorf("no way to write with a %T", chunk)
}

func writeAs[T any](c *column, write func(values []T, def, rep []int16) (int64, error), convert func([]byte) T) error {
	values := make([]T, len(c.values))
	for i, value := range c.values {
		values[i] = convert(value)
	}
	_, err := write(values, c.def, c.rep)
	return err
}
