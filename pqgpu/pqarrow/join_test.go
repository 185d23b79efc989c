package pqarrow

import (
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/arrays/slice"
)

// A list of nulls passes 32-bit offsets without taking any memory.
func TestPiecesBeyondTheirOffsetsStayApart(t *testing.T) {
	const elements = 1 << 30
	nulls := array.NewData(arrow.Null, elements, []*memory.Buffer{nil}, nil, elements, 0)
	offsets := memory.NewBufferBytes(arrow.GetBytes([]int32{0, elements}))
	list := array.NewData(arrow.ListOf(arrow.Null), 1, []*memory.Buffer{nil, offsets}, []arrow.ArrayData{nulls}, 0, 0)
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	defer mem.AssertSize(t, 0)

	j, pieces := joining{mem: mem}, []piece{{list, 0, 1}, {list, 0, 1}}
	if _, err := j.join(list.DataType(), pieces); !errors.Is(err, slice.ErrTooLarge) {
		t.Errorf("one array gave the error %v", err)
	}
	chunks, err := j.chunks(list.DataType(), pieces)
	defer releaseAll(chunks)
	if err != nil || len(chunks) != 2 || chunks[1].Children()[0].Len() != elements {
		t.Errorf("got %d chunks and the error %v", len(chunks), err)
	}
}
