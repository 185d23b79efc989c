package schema

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"
)

// The Parquet schema decides what the values are. The stored Arrow schema only
// adds what Parquet cannot say, and never anything that would change a value.

const fieldIDKey = "PARQUET:field_id"

// attach pairs a field and its children with their stored counterparts, as far
// down as the two have the same shape. Like pyarrow, it goes by position.
func (f *field) attach(stored arrow.Field) {
	var (
		storedKind kind
		children   []arrow.Field
	)
	switch t := Storage(stored.Type).(type) {
	case *arrow.StructType:
		storedKind, children = structKind, t.Fields()
	case *arrow.MapType:
		storedKind, children = mapKind, t.Fields()
	case arrow.ListLikeType:
		storedKind, children = listKind, []arrow.Field{t.ElemField()}
	}
	if storedKind != f.kind || len(children) != len(f.children) {
		return
	}
	f.stored = stored
	if e, ok := stored.Type.(arrow.ExtensionType); ok && extensions.IsVariantExtensionName(e.ExtensionName()) {
		f.variant = f.hasVariantShape()
	}
	for i, child := range f.children {
		child.attach(children[i])
	}
}

// storedType returns the storage type of the stored field, or nil.
func (f *field) storedType() arrow.DataType { return Storage(f.stored.Type) }

// isLarge reports whether a field is wanted with 64-bit offsets, or else was stored with them.
func (f *field) isLarge() bool {
	switch cmp.Or(f.wanted, f.storedType()).(type) {
	case *arrow.LargeStringType, *arrow.LargeBinaryType, *arrow.LargeListType, *arrow.LargeListViewType:
		return true
	}
	return false
}

// fixedSize returns the length of a list that was stored with one and is read so, or 0.
func (f *field) fixedSize() int32 {
	if t, ok := f.storedType().(*arrow.FixedSizeListType); ok && (f.wanted == nil || f.wanted.ID() == arrow.FIXED_SIZE_LIST) {
		return t.Len()
	}
	return 0
}

// restoreLeaf adds a time zone, a duration's unit or a decimal's width. Like
// pyarrow, it leaves date64 as date32 and takes nothing from a dictionary type.
func restoreLeaf(t, stored arrow.DataType) arrow.DataType {
	switch stored := stored.(type) {
	case *arrow.TimestampType:
		if read, ok := t.(*arrow.TimestampType); ok && read.TimeZone != "" && stored.TimeZone != "" {
			return &arrow.TimestampType{Unit: read.Unit, TimeZone: stored.TimeZone}
		}
	case *arrow.DurationType:
		if t.ID() == arrow.INT64 {
			return stored
		}
	case arrow.DecimalType:
		read, ok := t.(arrow.DecimalType)
		if ok && read.GetPrecision() == stored.GetPrecision() && read.GetScale() == stored.GetScale() &&
			stored.GetPrecision() <= maxPrecision[stored.ID()] {
			return stored
		}
	}
	return t
}

// arrowField returns the field with its metadata. It gets an extension type, or
// the metadata that names one, only if its storage is intact.
func (f *field) arrowField(storage arrow.DataType, intact bool, pairs metadata.KeyValueMetadata) arrow.Field {
	var md metadataBuilder
	if f.id >= 0 {
		md.add(fieldIDKey, strconv.Itoa(int(f.id)))
	}
	if f.kind == leafKind && f.primitive.ConvertedType() == pqschema.ConvertedTypes.Interval {
		md.add(logicalTypeKey, intervalName)
	}
	if _, extended := f.stored.Type.(arrow.ExtensionType); intact && !extended && f.kind == leafKind {
		// What the stored field says wins, unless it only points to one of the footer's keys.
		stored, _ := f.stored.Metadata.GetValue(ipc.ExtensionMetadataKeyName)
		if geo := geoMetadata(f.primitive.LogicalType(), pairs); geo != "" && (stored == "" || strings.Contains(stored, `"projjson:`)) {
			md.add(ipc.ExtensionTypeKeyName, wkbExtension)
			md.add(ipc.ExtensionMetadataKeyName, geo)
		}
	}
	for i, key := range f.stored.Metadata.Keys() {
		if intact || (key != ipc.ExtensionTypeKeyName && key != ipc.ExtensionMetadataKeyName) {
			md.add(key, f.stored.Metadata.Values()[i])
		}
	}
	out := arrow.Field{Name: f.name, Type: storage, Nullable: f.nullable, Metadata: md.metadata()}
	if !intact || out.Metadata.FindKey(ipc.ExtensionTypeKeyName) >= 0 {
		return out
	}
	if extension, ok := f.stored.Type.(arrow.ExtensionType); ok {
		out.Type = extend(storage, extension)
	} else if f.isUUID() {
		out.Type = extensions.NewUUIDType()
	}
	return out
}

func (f *field) isUUID() bool {
	return f.kind == leafKind && f.primitive.LogicalType().Equals(pqschema.UUIDLogicalType{})
}

// extend puts an extension type over the storage that the file has, which may
// differ from the writer's in names and offset widths. If the extension does
// not accept that storage, the result is the storage itself.
func extend(storage arrow.DataType, extension arrow.ExtensionType) (t arrow.DataType) {
	defer func() {
		if recover() != nil {
			t = storage
		}
	}()
	extended, err := extension.Deserialize(storage, extension.Serialize())
	if err != nil || !arrow.TypeEqual(extended.StorageType(), storage) {
		return storage
	}
	return extended
}

// schemaMetadata merges the footer's key-value pairs with the stored schema's.
func schemaMetadata(pairs metadata.KeyValueMetadata, stored *arrow.Schema) arrow.Metadata {
	var md metadataBuilder
	for _, pair := range pairs {
		md.add(pair.Key, pair.GetValue())
	}
	if stored != nil {
		storedPairs := stored.Metadata()
		for i, key := range storedPairs.Keys() {
			md.add(key, storedPairs.Values()[i])
		}
	}
	return md.metadata()
}

// metadataBuilder keeps the first value of each key, and drops ARROW:schema.
type metadataBuilder struct {
	keys, values []string
	seen         map[string]bool
}

func (m *metadataBuilder) add(key, value string) {
	if key == storedSchemaKey || m.seen[key] {
		return
	}
	if m.seen == nil {
		m.seen = make(map[string]bool)
	}
	m.seen[key] = true
	m.keys, m.values = append(m.keys, key), append(m.values, value)
}

func (m *metadataBuilder) metadata() arrow.Metadata { return arrow.NewMetadata(m.keys, m.values) }
