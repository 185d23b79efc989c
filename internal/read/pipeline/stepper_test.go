package pipeline

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
)

// Each row group is a unit that needs more than its footer says, and may take that
// only when it is first.
func TestStepperUnitsThatOverrunTheirBudgetsTakeTurns(t *testing.T) {
	const groups, rows, memoryLimit = 5, 1 << 12, 512 << 10
	f := testfile.File{Schema: []testfile.Node{testfile.Required("n", parquet.Types.Int32)}}
	var ranges []Range
	for group := range groups {
		entries := make([]int32, memoryLimit/8)
		entries[0] = int32(group)
		chunk := testfile.Chunk{
			Codec: compress.Codecs.Snappy,
			Pages: []testfile.Page{testfile.DictionaryPage(entries...), testfile.IndexPage(1, make([]int, rows)...)},
			Edit:  func(meta testfile.Struct) { meta[testfile.ChunkDecodedSize] = int64(1) },
		}
		f.RowGroups, ranges = append(f.RowGroups, testfile.RowGroup{chunk}), append(ranges, Range{RowGroup: group, To: rows})
	}
	input := bytes.NewReader(f.Bytes())
	config := Config{File: input, Ranges: ranges, Records: true, Limits: DefaultLimits, Memory: memoryLimit}
	config.Footer = columntest.Must(footer.Read(input, input.Size(), footer.DefaultLimits, nil))
	config.Tree = columntest.Must(schema.Build(config.Footer.Meta, schema.Options{}))

	columntest.Each(t, func(t *testing.T, device backend.Device) {
		mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
		defer mem.AssertSize(t, 0)
		config.Device, config.Allocator = Only(device), mem
		s := NewStepper(config)
		defer s.Close()
		row, waited := 0, false
		for {
			records, err := s.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			for _, record := range columntest.Must(records, err) {
				for _, value := range record.Column(0).(*array.Int32).Int32Values() {
					if int(value) != row/rows {
						t.Fatalf("row %d holds %d", row, value)
					}
					row++
				}
				record.Release()
			}
			for _, d := range s.active.decoders {
				waited = waited || errors.Is(d.unit.err, errNotFirst)
			}
		}
		if row != groups*rows || !waited {
			t.Errorf("%d rows; a unit waited its turn: %t", row, waited)
		}
	})
}
