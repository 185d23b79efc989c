package thrift

import (
	"bytes"
	"errors"
	"io"
	"math"
	"testing"

	apache "github.com/apache/thrift/lib/go/thrift"
)

// everyType returns a struct with every wire type, from Apache's encoder.
func everyType(t *testing.T) []byte {
	ctx, out := t.Context(), apache.NewTMemoryBuffer()
	p := apache.NewTCompactProtocolConf(out, nil)
	field := func(id int16, typ apache.TType) error { return p.WriteFieldBegin(ctx, "", typ, id) }
	err := errors.Join(
		p.WriteStructBegin(ctx, ""),
		field(1, apache.I32), p.WriteI32(ctx, math.MinInt32),
		field(300, apache.I64), p.WriteI64(ctx, math.MaxInt64),
		field(2, apache.STRING), p.WriteString(ctx, "text"),
		field(3, apache.BOOL), p.WriteBool(ctx, false),
		field(4, apache.BYTE), p.WriteByte(ctx, 0),
		field(5, apache.I16), p.WriteI16(ctx, -300),
		field(6, apache.DOUBLE), p.WriteDouble(ctx, 0),
		field(7, apache.UUID), p.WriteUUID(ctx, apache.Tuuid{}),
		field(8, apache.SET), p.WriteSetBegin(ctx, apache.BOOL, 2), p.WriteBool(ctx, true), p.WriteBool(ctx, false),
		field(9, apache.MAP), p.WriteMapBegin(ctx, apache.BOOL, apache.BOOL, 0),
		field(10, apache.MAP), p.WriteMapBegin(ctx, apache.BOOL, apache.STRUCT, 1), p.WriteBool(ctx, true), p.WriteFieldStop(ctx),
		field(11, apache.LIST), p.WriteListBegin(ctx, apache.BYTE, 16), p.WriteUUID(ctx, apache.Tuuid{}),
		field(12, apache.I32), p.WriteI32(ctx, 7),
		p.WriteFieldStop(ctx),
	)
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestKnownFieldsAmongEveryType(t *testing.T) {
	data := everyType(t)
	r := NewReader(data)
	ints, text := map[int16]int64{}, ""
	for id, typ := r.Field(0); typ != Stop; id, typ = r.Field(id) {
		switch typ {
		case I32:
			ints[id] = int64(r.Int32())
		case I64:
			ints[id] = r.Int64()
		case Binary:
			text = string(r.Binary())
		default:
			r.Skip(typ)
		}
	}
	if r.Err() != nil || r.Pos() != len(data) {
		t.Fatalf("read %d of %d bytes: %v", r.Pos(), len(data), r.Err())
	}
	if ints[1] != math.MinInt32 || ints[300] != math.MaxInt64 || ints[12] != 7 || text != "text" {
		t.Errorf("got %v and %q", ints, text)
	}
}

func TestCutAnywhere(t *testing.T) {
	data := everyType(t)
	for n := range data {
		r := NewReader(data[:n])
		r.Skip(Struct)
		if !errors.Is(r.Err(), io.ErrUnexpectedEOF) || r.Need() <= int64(n) || r.Need() > int64(len(data)) {
			t.Errorf("%d of %d bytes: need %d, error %v", n, len(data), r.Need(), r.Err())
		}
	}
}

func TestBadInput(t *testing.T) {
	for name, test := range map[string]struct {
		typ  Type
		data []byte
		want error
	}{
		"field type 14":        {Struct, []byte{0x1e, 0}, errType},
		"list of stops":        {List, []byte{0x10, 0}, errType},
		"map to type 15":       {Map, []byte{1, 0x3f, 0, 0}, errType},
		"eleven-byte integer":  {I64, bytes.Repeat([]byte{0x80}, 11), errVarint},
		"length -1":            {Binary, []byte{0xff, 0xff, 0xff, 0xff, 0x0f}, errSize},
		"two billion elements": {List, []byte{0xfc, 0xff, 0xff, 0xff, 0xff, 0x07}, io.ErrUnexpectedEOF},
		"endless structs":      {Struct, bytes.Repeat([]byte{0x1c}, 1000), errDepth},
		"endless lists":        {List, bytes.Repeat([]byte{0x19}, 1000), errDepth},
		"endless booleans":     {Struct, bytes.Repeat([]byte{0x11}, 1000), errCount},
	} {
		r := NewReader(test.data)
		r.Limit(500)
		r.Skip(test.typ)
		if !errors.Is(r.Err(), test.want) {
			t.Errorf("%s: got %v, want %v", name, r.Err(), test.want)
		}
	}
}
