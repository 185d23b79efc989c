package pages_test

import (
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"

	tf "github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
)

func v2Header() tf.Struct {
	return tf.Struct{
		tf.HeaderType: 3, tf.HeaderDecodedSize: 200, tf.HeaderStoredSize: 100, tf.HeaderChecksum: -2,
		tf.HeaderDataV2: tf.Struct{
			tf.V2Values: 50, tf.V2Nulls: 5, tf.V2Rows: 40, tf.V2Encoding: 8, tf.V2DefSize: 70, tf.V2RepSize: 30,
		},
	}
}

func TestHeaderWithUnknownFieldsCutAnywhere(t *testing.T) {
	header := v2Header()
	maps.Copy(header, tf.EveryType())
	maps.Copy(header.Struct(tf.HeaderDataV2), tf.EveryType())
	header[-1], header[tf.HeaderData] = 1, "a known id with another type"
	data := header.Bytes()
	want := pages.Header{
		Kind: pages.DataV2, StoredSize: 100, DecodedSize: 200, Values: 50, Encoding: parquet.Encodings.RLEDict,
		RepEncoding: parquet.Encodings.RLE, DefEncoding: parquet.Encodings.RLE,
		Rows: 40, Nulls: 5, RepSize: 30, DefSize: 70, Compressed: true, Checksum: 0xfffffffe, HasChecksum: true,
	}
	if got, n, err := pages.ParseHeader(append(data, "body"...)); got != want || n != len(data) || err != nil {
		t.Errorf("got %+v, %d of %d bytes, %v", got, n, len(data), err)
	}
	for n := range data {
		if _, _, err := pages.ParseHeader(data[:n]); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%d bytes: %v", n, err)
		}
	}
}

func TestV2HeaderThatSaysWhetherItIsCompressed(t *testing.T) {
	for _, want := range []bool{true, false} {
		header := v2Header()
		header.Struct(tf.HeaderDataV2)[tf.V2Compressed] = want
		if got, _, err := pages.ParseHeader(header.Bytes()); err != nil || got.Compressed != want {
			t.Errorf("got %v, %v; want %v", got.Compressed, err, want)
		}
	}
}

func TestV1HeaderWithTwoLevelEncodings(t *testing.T) {
	header := v2Header()
	header[tf.HeaderType] = 0
	header[tf.HeaderData] = tf.Struct{tf.DataValues: 1, tf.DataEncoding: 0, tf.DataDefEncoding: 3, tf.DataRepEncoding: 4}
	got, _, err := pages.ParseHeader(header.Bytes())
	if err != nil || got.DefEncoding != parquet.Encodings.RLE || got.RepEncoding != parquet.Encodings.BitPacked || got.DefSize != 0 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestMalformedHeaders(t *testing.T) {
	for name, edit := range map[string]func(page, v2 tf.Struct){
		"no type":                  func(page, _ tf.Struct) { delete(page, tf.HeaderType) },
		"no stored size":           func(page, _ tf.Struct) { delete(page, tf.HeaderStoredSize) },
		"no V2 header":             func(page, _ tf.Struct) { delete(page, tf.HeaderDataV2) },
		"no V1 header":             func(page, _ tf.Struct) { page[tf.HeaderType] = 0 },
		"no dictionary header":     func(page, _ tf.Struct) { page[tf.HeaderType] = 2 },
		"no size of levels":        func(_, v2 tf.Struct) { delete(v2, tf.V2RepSize) },
		"index page of size -1":    func(page, _ tf.Struct) { page[tf.HeaderType], page[tf.HeaderStoredSize] = 1, -1 },
		"negative decoded size":    func(page, _ tf.Struct) { page[tf.HeaderDecodedSize] = math.MinInt32 },
		"negative values":          func(_, v2 tf.Struct) { v2[tf.V2Values] = -1 },
		"negative nulls":           func(_, v2 tf.Struct) { v2[tf.V2Nulls] = -1 },
		"negative rows":            func(_, v2 tf.Struct) { v2[tf.V2Rows] = -1 },
		"negative size of levels":  func(_, v2 tf.Struct) { v2[tf.V2DefSize] = -1 },
		"levels past stored size":  func(page, _ tf.Struct) { page[tf.HeaderStoredSize] = 99 },
		"levels past decoded size": func(page, _ tf.Struct) { page[tf.HeaderDecodedSize] = 99 },
		"levels whose sum wraps":   func(_, v2 tf.Struct) { v2[tf.V2DefSize] = math.MaxInt32 },
		"unknown Thrift type":      func(page, _ tf.Struct) { page[9] = tf.Raw{Type: 15} },
		"100,000 unknown values":   func(page, _ tf.Struct) { page[9] = slices.Repeat(tf.List{true}, 100_000) },
	} {
		header := v2Header()
		edit(header, header.Struct(tf.HeaderDataV2))
		_, _, err := pages.ParseHeader(header.Bytes())
		if corrupt, ok := errors.AsType[*pages.CorruptError](err); !ok || corrupt.Code != pages.BadPageHeader {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
