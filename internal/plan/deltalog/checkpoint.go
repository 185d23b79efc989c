package deltalog

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// checkpointColumns is what a reader needs of a checkpoint. See "Checkpoint Schema".
var checkpointColumns = []string{
	"add.path", "add.size", "add.partitionValues", "add.deletionVector", "add.stats", "add.stats_parsed",
	"protocol", "metaData", "sidecar.path", "sidecar.sizeInBytes",
}

// readCheckpoint reads a Parquet file of actions: a checkpoint, a part of one, or a sidecar.
func (r Reader) readCheckpoint(ctx context.Context, file store.Object, names resolver) (parts []actions, _ error) {
	for record, err := range r.Records(ctx, file, checkpointColumns) {
		var part actions
		if err == nil {
			err = part.take(values{array.RecordToStructArray(record)}, names)
		}
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

func (a *actions) take(rows values, names resolver) error {
	adds, protocols, metadatas, sidecars := newAddColumns(rows.field("add")), rows.field("protocol"), rows.field("metaData"), rows.field("sidecar")
	if adds.Array != nil {
		a.files = make([]fileAction, 0, adds.Len()-adds.NullN())
	}
	for i := range rows.Len() {
		if adds.has(i) {
			f, err := adds.action(i, names)
			if a.files = append(a.files, f); err != nil {
				return err
			}
		}
		if protocols.has(i) {
			a.protocol = &protocol{
				MinReaderVersion: int(protocols.field("minReaderVersion").number(i)),
				ReaderFeatures:   protocols.field("readerFeatures").texts(i), WriterFeatures: protocols.field("writerFeatures").texts(i),
			}
		}
		if metadatas.has(i) {
			a.metadata = metadataAt(metadatas, i)
		}
		if sidecars.has(i) {
			sidecar, err := names.sidecar(sidecars.field("path").text(i), sidecars.field("sizeInBytes").number(i))
			if a.sidecars = append(a.sidecars, sidecar); err != nil {
				return err
			}
		}
	}
	return nil
}

func metadataAt(metadatas values, i int) *metadata {
	m := &metadata{
		SchemaString: metadatas.field("schemaString").text(i), PartitionColumns: metadatas.field("partitionColumns").texts(i),
		Configuration: map[string]string{},
	}
	m.Format.Provider = metadatas.field("format").field("provider").text(i)
	metadatas.field("configuration").pairs(i, func(key, value string) { m.Configuration[key] = value })
	return m
}

// addColumns is the column of add actions, with its fields at hand.
type addColumns struct {
	values
	path, size, partition, vector, statistics, parsed values

	buffer []byte
	last   string // the partition of the action before, which the next is likely to share
}

func newAddColumns(adds values) *addColumns {
	return &addColumns{
		values: adds, path: adds.field("path"), size: adds.field("size"), partition: adds.field("partitionValues"),
		vector: adds.field("deletionVector"), statistics: adds.field("stats"), parsed: adds.field("stats_parsed"),
	}
}

func (c *addColumns) action(i int, names resolver) (f fileAction, err error) {
	if f.name, f.origin, err = names.resolve(c.path.text(i), ""); err != nil {
		return f, err
	}
	c.buffer = c.buffer[:0]
	if c.partition.pairs(i, func(key, value string) { c.buffer = appendPartition(c.buffer, key, value) }); string(c.buffer) != c.last {
		c.last = string(c.buffer)
	}
	if f.size, f.partition = c.size.number(i), c.last; c.statistics.has(i) {
		f.statistics = jsonStatistics(c.statistics.text(i))
	} else if c.parsed.has(i) {
		f.statistics = &parsedStatistics{c.parsed, i}
	}
	if v := c.vector; v.has(i) {
		f.vector = &vector{
			storage: v.field("storageType").text(i), place: v.field("pathOrInlineDv").text(i),
			offset: v.field("offset").number(i), size: v.field("sizeInBytes").number(i), count: v.field("cardinality").number(i),
		}
	}
	return f, f.check()
}

// values is a column of a checkpoint. One that is missing, or of the wrong type, gives only zeros.
type values struct{ arrow.Array }

func (v values) has(i int) bool {
	return v.Array != nil && v.DataType().ID() != arrow.NULL && v.IsValid(i)
}

func (v values) field(name string) values {
	if members, ok := v.Array.(*array.Struct); ok {
		if i, ok := members.DataType().(*arrow.StructType).FieldIdx(name); ok {
			return values{members.Field(i)}
		}
	}
	return values{}
}

func (v values) text(i int) string {
	if !v.has(i) {
		return ""
	}
	switch typed := v.Array.(type) {
	case array.StringLike:
		return typed.Value(i)
	case interface{ ValueString(int) string }:
		return typed.ValueString(i)
	case array.ListLike, *array.Struct:
		return ""
	}
	return v.ValueStr(i)
}

func (v values) number(i int) int64 {
	switch typed := v.Array.(type) {
	case *array.Int32:
		return int64(typed.Value(i))
	case *array.Int64:
		return typed.Value(i)
	}
	return 0
}

func (v values) texts(i int) (texts []string) {
	if lists, ok := v.Array.(array.ListLike); ok && v.has(i) {
		for from, to := lists.ValueOffsets(i); from < to; from++ {
			texts = append(texts, values{lists.ListValues()}.text(int(from)))
		}
	}
	return texts
}

func (v values) pairs(i int, visit func(key, value string)) {
	if maps, ok := v.Array.(*array.Map); ok && v.has(i) {
		for from, to := maps.ValueOffsets(i); from < to; from++ {
			visit(values{maps.Keys()}.text(int(from)), values{maps.Items()}.text(int(from)))
		}
	}
}
