package pages

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/format/thrift"
)

func TestTheQuickParseOfAUsualHeaderAgreesWithTheFullOne(t *testing.T) {
	headers := [][]byte{
		{0x15, 0, 0x15, 0x20, 0x15, 0x20, 0x2c, 0x15, 8, 0x15, 0, 0x15, 6, 0x15, 6, 0, 0},
		{0x15, 0, 0x15, 0x20, 0x15, 0x20, 0x15, 0x81, 1, 0x1c, 0x15, 8, 0x15, 0x10, 0x15, 6, 0x15, 6, 0x1c, 0x36, 0, 0x28, 1, 'a', 0, 0, 0},
		{0x15, 4, 0x15, 0x20, 0x15, 0x20, 0x4c, 0x15, 8, 0x15, 0, 0x12, 0, 0},
	}
	random, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for range 100_000 {
		data := slices.Clone(headers[random.IntN(len(headers))])
		for range random.IntN(3) {
			data[random.IntN(len(data))] ^= byte(random.IntN(256) >> random.IntN(8))
		}
		var quick, full structs
		length := quick.check(data)
		if length < 0 {
			continue
		}
		accepted++
		r := thrift.NewReader(data)
		full.read(&r)
		var got, want Header
		if gotErr, wantErr := got.set(&quick), want.set(&full); r.Err() != nil || r.Pos() != length || (gotErr == nil) != (wantErr == nil) || gotErr == nil && got != want {
			t.Fatalf("% x: got %+v and %v, want %+v and %v, %v", data, got, gotErr, want, wantErr, r.Err())
		}
	}
	if accepted < 30_000 {
		t.Errorf("only %d headers are usual", accepted)
	}
}
