package pqarrow

import (
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
)

// dictionary returns the indices and the dictionary of joined dictionary arrays.
func (j *joiner) dictionary(t *arrow.DictionaryType, spans []span, length int) (*memory.Buffer, arrow.ArrayData, error) {
	width := indexWidth(t)
	if len(spans) == 1 && !j.alwaysUnify { // Batches share their dictionary, as in arrow-go.
		entries := spans[0].data.Dictionary()
		entries.Retain()
		return j.values(spans, 1, width), entries, nil
	}
	entries, moves, err := j.unify(t, spans)
	if err != nil {
		return nil, nil, err
	}
	if s := spans; j.shares(s) && entries.Len() == len(moves[0]) && indexWidth(s[0].data.DataType()) == width {
		return j.values(spans, 1, width), entries, nil // No entry has moved.
	}
	out := j.allocate(length * width)
	rest := out.Bytes()
	for i, s := range spans {
		dst := rest
		j.each(s.len(), width, func(from, to int) {
			renumber(dst[from*width:], width, span{s.data, s.from + from, s.from + to}, moves[i])
		})
		rest = rest[s.len()*width:]
	}
	return out, entries, nil
}

// unify returns the distinct entries of the spans' dictionaries in the order first
// seen, as arrow-go gives them, and where each entry of each dictionary has moved.
// The engine's own dictionaries list every value of a page that has no indices.
func (j *joiner) unify(t *arrow.DictionaryType, spans []span) (_ arrow.ArrayData, moves [][]int32, err error) {
	var distinct []span
	seen := make(map[string]int32)
	for _, s := range spans {
		data := s.data.Dictionary()
		values := array.MakeFromData(data)
		defer values.Release() // The keys point into its buffers.
		text, moved := valueString(values), make([]int32, data.Len())
		for i := range moved {
			index, ok := seen[text(i)]
			if !ok {
				index = int32(len(seen))
				seen[text(i)], distinct = index, extend(distinct, data, i)
			}
			moved[i] = index
		}
		moves = append(moves, moved)
	}
	bits := min(8*indexWidth(t), 32)
	if bits == 32 || arrow.IsSignedInteger(t.IndexType.ID()) {
		bits--
	}
	if int64(len(seen)) > 1<<bits {
		return nil, nil, fmt.Errorf("%w: its dictionary has %d entries and %v indices", errTooLarge, len(seen), t.IndexType)
	}
	entries, err := j.join(t.ValueType, distinct)
	return entries, moves, err
}

// extend adds a slot to the last span, or starts another.
func extend(spans []span, data arrow.ArrayData, slot int) []span {
	if n := len(spans); n > 0 && spans[n-1].data == data && spans[n-1].to == slot {
		spans[n-1].to++
		return spans
	}
	return append(spans, span{data, slot, slot + 1})
}

// valueString returns the accessor of a string or binary array that does not copy.
func valueString(values arrow.Array) func(int) string {
	if text, ok := values.(interface{ Value(int) string }); ok {
		return text.Value
	}
	return values.(interface{ ValueString(int) string }).ValueString
}

func indexWidth(t arrow.DataType) int {
	return schema.Storage(t).(*arrow.DictionaryType).IndexType.(arrow.FixedWidthDataType).Bytes()
}

// renumber writes where the entries of a span's indices have moved, and 0 for nulls.
func renumber(out []byte, width int, s span, moved []int32) {
	in, inWidth := s.data.Buffers()[1].Bytes(), indexWidth(s.data.DataType())
	hasNulls := s.data.NullN() > 0
	for i := s.from; i < s.to; i, out = i+1, out[width:] {
		var index [8]byte
		if !hasNulls || bitutil.BitIsSet(s.data.Buffers()[0].Bytes(), i) {
			copy(index[:], in[i*inWidth:][:inWidth])
			binary.LittleEndian.PutUint64(index[:], uint64(moved[binary.LittleEndian.Uint64(index[:])]))
		}
		copy(out[:width], index[:])
	}
}
