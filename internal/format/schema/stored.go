package schema

import (
	"bytes"
	"encoding/base64"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/pqgpu/parquet-gpu/pages"
)

const storedSchemaKey = "ARROW:schema"

// storedMessage returns the IPC message that the writer left in the footer, or nil.
// It reports false for one that is not safe to decode.
func storedMessage(pairs metadata.KeyValueMetadata) (message []byte, ok bool) {
	text := pairs.FindValue(storedSchemaKey)
	if text == nil {
		return nil, true
	}
	message, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(*text, "=\r\n"))
	if err != nil || !affordable(message) {
		return nil, false
	}
	return message, true
}

// CheckStored refuses a stored Arrow schema that arrow-go could not safely decode.
func CheckStored(pairs metadata.KeyValueMetadata) error {
	if _, ok := storedMessage(pairs); !ok {
		return &pages.CorruptError{Place: pages.At(-1), Code: pages.BadSchema, Detail: "the stored " + storedSchemaKey + " is malformed"}
	}
	return nil
}

// storedSchema returns the Arrow schema that the writer left in the footer, or
// nil if there is none or it is malformed: the file can be read without it.
func storedSchema(pairs metadata.KeyValueMetadata) *arrow.Schema {
	message, _ := storedMessage(pairs)
	if message == nil {
		return nil
	}
	// A schema has no body, but a limit of 0 would mean no limit.
	reader, err := ipc.NewReader(bytes.NewReader(message),
		ipc.WithMetadataSizeLimit(int64(len(message))), ipc.WithBodySizeLimit(1))
	if err != nil {
		return nil
	}
	defer reader.Release()
	return reader.Schema()
}

// Positions in the vtables of Arrow's Message.fbs and Schema.fbs.
const (
	messageHeader  = 8
	schemaFields   = 6
	schemaPairs    = 8
	fieldName      = 4
	fieldTypeTag   = 8
	fieldType      = 10
	fieldChildren  = 14
	fieldPairs     = 16
	pairKey        = 4
	pairValue      = 6
	timestampZone  = 6
	timestampTag   = 10 // of the Type union
	unionTag       = 14 // of the Type union
	ipcLengthBytes = 4
)

const (
	maxStoredDepth = 512
	tableCost      = 64 // the bytes charged for a field or a key-value pair
	maxExpansion   = 16 // the bytes that may be charged for one byte of the message
)

// affordable reports whether decoding an IPC schema message takes memory in
// proportion to its size. arrow-go allocates whatever a count claims and follows
// offsets wherever they point, so a few bytes could exhaust the heap or the
// stack, and neither can be recovered from.
func affordable(message []byte) (ok bool) {
	defer func() {
		if recover() != nil { // flatbuffers panics on an offset outside the message
			ok = false
		}
	}()
	// Messages from before Arrow 0.15 lack the continuation marker.
	message = bytes.TrimPrefix(message, []byte{0xff, 0xff, 0xff, 0xff})[ipcLengthBytes:]
	root := table{flatbuffers.Table{Bytes: message, Pos: flatbuffers.GetUOffsetT(message)}}
	schema, ok := root.child(messageHeader)
	left := budget(maxExpansion * int64(len(message)))
	return ok && left.pairs(schema, schemaPairs) && left.fields(schema, schemaFields, 0)
}

// table is a flatbuffers table of any type.
type table struct{ flatbuffers.Table }

func (t table) child(slot flatbuffers.VOffsetT) (child table, ok bool) {
	offset := flatbuffers.UOffsetT(t.Offset(slot))
	if offset != 0 {
		t.Union(&child.Table, offset)
	}
	return child, offset != 0
}

// length returns the length of a vector or a string.
func (t table) length(slot flatbuffers.VOffsetT) int64 {
	if offset := flatbuffers.UOffsetT(t.Offset(slot)); offset != 0 {
		return int64(uint32(t.VectorLen(offset)))
	}
	return 0
}

func (t table) element(slot flatbuffers.VOffsetT, i int64) table {
	at := t.Vector(flatbuffers.UOffsetT(t.Offset(slot))) + flatbuffers.UOffsetT(i*flatbuffers.SizeUOffsetT)
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(at)}}
}

// budget counts down the bytes that decoding may allocate. Each of its methods
// reports whether any are left.
type budget int64

func (b *budget) spend(n int64) bool {
	*b -= budget(n)
	return *b >= 0
}

func (b *budget) pairs(owner table, slot flatbuffers.VOffsetT) bool {
	for i := range owner.length(slot) {
		pair := owner.element(slot, i)
		if !b.spend(tableCost + pair.length(pairKey) + pair.length(pairValue)) {
			return false
		}
	}
	return true
}

func (b *budget) fields(owner table, slot flatbuffers.VOffsetT, depth int) bool {
	for i := range owner.length(slot) {
		f := owner.element(slot, i)
		if depth >= maxStoredDepth || !b.spend(tableCost+f.length(fieldName)) ||
			!b.dataType(f) || !b.pairs(f, fieldPairs) || !b.fields(f, fieldChildren, depth+1) {
			return false
		}
	}
	return true
}

// dataType charges for the two types whose description has no fixed size.
func (b *budget) dataType(f table) bool {
	switch f.GetByteSlot(fieldTypeTag, 0) {
	case timestampTag:
		timestamp, ok := f.child(fieldType)
		return ok && b.spend(timestamp.length(timestampZone))
	case unionTag: // no Parquet column holds one
		return false
	}
	return true
}
