package schema

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"
	flatbuffers "github.com/google/flatbuffers/go"
)

func messageOf(t *testing.T, md arrow.Metadata, fields ...arrow.Field) []byte {
	t.Helper()
	var message bytes.Buffer
	if err := ipc.NewWriter(&message, ipc.WithSchema(arrow.NewSchema(fields, &md))).Close(); err != nil {
		t.Fatal(err)
	}
	return message.Bytes()
}

func pairsOf(message []byte) metadata.KeyValueMetadata {
	encoded := base64.StdEncoding.EncodeToString(message)
	return metadata.KeyValueMetadata{{Key: storedSchemaKey, Value: &encoded}}
}

func storing(t *testing.T, stored arrow.DataType) metadata.KeyValueMetadata {
	return pairsOf(messageOf(t, arrow.Metadata{}, arrow.Field{Name: "a", Type: stored}))
}

func TestStoredTypes(t *testing.T) {
	var (
		i64     = typed("a", parquet.Types.Int64, 0, nil)
		instant = typed("a", parquet.Types.Int64, 0, pqschema.NewTimestampLogicalType(true, pqschema.TimeUnitMillis))
		local   = typed("a", parquet.Types.Int64, 0, pqschema.NewTimestampLogicalType(false, pqschema.TimeUnitMillis))
		money   = typed("a", parquet.Types.Int64, 0, pqschema.NewDecimalLogicalType(12, 2))
		tokyo   = &arrow.TimestampType{Unit: arrow.Second, TimeZone: "Asia/Tokyo"}
		seconds = arrow.FixedWidthTypes.Duration_s
	)
	json, err := extensions.NewJSONType(arrow.BinaryTypes.StringView)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		node   pqschema.Node
		stored arrow.DataType
		want   string
	}{
		{instant, tokyo, "a:timestamp[ms, tz=Asia/Tokyo]?"},
		{local, tokyo, "a:timestamp[ms]?"},
		{i64, tokyo, "a:int64?"},
		{i64, seconds, "a:duration[s]?"},
		{i32(required, "a"), seconds, "a:int32"},
		{typed("a", parquet.Types.Int32, 0, pqschema.DateLogicalType{}), arrow.FixedWidthTypes.Date64, "a:date32?"},
		{money, &arrow.Decimal64Type{Precision: 12, Scale: 2}, "a:decimal64(12, 2)?"},
		{money, &arrow.Decimal64Type{Precision: 12, Scale: 3}, "a:decimal(12, 2)?"},
		{money, &arrow.Decimal32Type{Precision: 12, Scale: 2}, "a:decimal(12, 2)?"},
		{text("a"), arrow.BinaryTypes.LargeString, "a:large_utf8?"},
		{text("a"), arrow.BinaryTypes.StringView, "a:utf8?"},
		{text("a"), &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}, "a:utf8?"},
		{text("a"), json, "a:extension<arrow.json[storage_type=utf8]>?"},
		{i64, extensions.NewUUIDType(), "a:int64?"},
		{i64, arrow.ListOf(seconds), "a:int64?"},
		{list("a", i64), arrow.LargeListOf(seconds), "a:large_list<a:duration[s]?>?"},
		{list("a", i64), arrow.ListViewOf(seconds), "a:list<a:duration[s]?>?"},
		{list("a", i64), arrow.FixedSizeListOf(0, seconds), "a:list<a:duration[s]?>?"},
		{group(required, "a", mapType, group(repeated, "key_value", plain, instant, i64)), arrow.MapOf(tokyo, seconds),
			"a:map<entries:struct<key:timestamp[ms, tz=Asia/Tokyo] value:duration[s]?>>"},
	} {
		tree := mustBuild(t, footerOf(t, storing(t, c.stored), c.node), Options{})
		if got := spell(tree.Fields...); got != c.want {
			t.Errorf("stored as %s:\ngot  %s\nwant %s", c.stored, got, c.want)
		}
	}
}

func TestFixedSizeListInsideAList(t *testing.T) {
	stored := arrow.ListOf(arrow.FixedSizeListOf(3, arrow.PrimitiveTypes.Int32))
	tree := mustBuild(t, footerOf(t, storing(t, stored), list("a", list("b", i32(required, "c")))), Options{LargeOffsets: true})
	if got, want := spell(tree.Fields...), "a:large_list<b:fixed_size_list<c:int32>?>?"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := tree.Leaves[0].Tiers, []Tier{{}, {MinDef: 2}, {MinDef: 4, Size: 3}}; !slices.Equal(got, want) {
		t.Errorf("the tiers are %v, want %v", got, want)
	}
}

func TestMetadataAndUnregisteredExtension(t *testing.T) {
	x := arrow.Field{Name: "x", Type: arrow.PrimitiveTypes.Int32}
	own := arrow.NewMetadata([]string{"unit", ipc.ExtensionTypeKeyName}, []string{"m", "example.point"})
	message := messageOf(t, arrow.NewMetadata([]string{"stored"}, []string{"1"}),
		arrow.Field{Name: "a", Type: arrow.StructOf(x, x), Metadata: own})
	pairs := pairsOf(message)
	*pairs[0].Value = strings.TrimRight(*pairs[0].Value, "=")
	pairs = append(pairs, metadata.KeyValueMetadata{{Key: "valueless"}}...)
	point := pqschema.Must(pqschema.NewGroupNode("a", required, pqschema.FieldList{i32(required, "x"), i32(required, "y")}, 7))
	meta := footerOf(t, pairs, point)

	whole := mustBuild(t, meta, Options{}).Arrow
	if got, want := whole.Metadata().String(), `["valueless": "", "stored": "1"]`; got != want {
		t.Errorf("the schema's metadata is %s, want %s", got, want)
	}
	if got, want := whole.Field(0).Metadata.Values(), []string{"7", "m", "example.point"}; !slices.Equal(got, want) {
		t.Errorf("the field's metadata is %v, want %v", got, want)
	}
	part := mustBuild(t, meta, Options{Columns: []string{"a.x"}}).Arrow
	if got, want := part.Field(0).Metadata.Keys(), []string{fieldIDKey, "unit"}; !slices.Equal(got, want) {
		t.Errorf("half a point has the metadata %v, want %v", got, want)
	}
}

func TestStoredSchemaOfAnotherFile(t *testing.T) {
	meta := footerOf(t, storing(t, arrow.BinaryTypes.LargeString), text("a"), text("b"))
	if got, want := spell(mustBuild(t, meta, Options{}).Fields...), "a:utf8? b:utf8?"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestStoredSchemaDamagedAtEveryByte(t *testing.T) {
	md := arrow.NewMetadata([]string{"k"}, []string{"v"})
	message := messageOf(t, md, arrow.Field{Name: "a", Type: arrow.LargeListOf(arrow.FixedWidthTypes.Timestamp_ms), Metadata: md})
	for i := range message {
		damaged := [][]byte{message[:i]}
		for _, b := range []byte{0, 0x7f, 0xff} {
			damaged = append(damaged, slices.Concat(message[:i], []byte{b}, message[i+1:]))
		}
		for _, m := range damaged {
			tree := mustBuild(t, footerOf(t, pairsOf(m), list("a", i32(required, "b"))), Options{})
			if got := spell(tree.Fields[0].Children...); got != "b:int32" {
				t.Errorf("damage at byte %d turned the element into %s", i, got)
			}
		}
	}
}

// sharedFields returns a message of nested fields, each of which lists the same
// child several times.
func sharedFields(depth, children int) []byte {
	b := flatbuffers.NewBuilder(0)
	wrap := func(slot int, value flatbuffers.UOffsetT) flatbuffers.UOffsetT {
		b.StartObject(slot + 1)
		b.PrependUOffsetTSlot(slot, value, 0)
		return b.EndObject()
	}
	repeat := func(value flatbuffers.UOffsetT) flatbuffers.UOffsetT {
		b.StartVector(4, children, 4)
		for range children {
			b.PrependUOffsetT(value)
		}
		return b.EndVector(children)
	}
	f := wrap(0, 0)
	for range depth {
		f = wrap(fieldChildren/2-2, repeat(f))
	}
	b.Finish(wrap(messageHeader/2-2, wrap(schemaFields/2-2, repeat(f))))
	return append(make([]byte, ipcLengthBytes), b.FinishedBytes()...)
}

func TestStoredSchemaThatWouldExhaustMemory(t *testing.T) {
	if !affordable(sharedFields(100, 1)) {
		t.Error("100 nested fields were refused")
	}
	if affordable(sharedFields(40, 2)) {
		t.Error("2^40 fields were accepted")
	}
	if affordable(sharedFields(maxStoredDepth, 1)) {
		t.Error("fields past the greatest depth were accepted")
	}
}
