package fuzz

import (
	"slices"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
)

// levelsPage returns a page with enough INT32 values for any levels.
func levelsPage(count uint16) testfile.Page {
	values := generate(4*int(count), func(i int) byte { return byte(i/4 + 1) })
	return testfile.DataPage(encodings.Plain, int(count), values)
}

// FuzzLevels fuzzes the definition levels of a number in up to eight optional structs.
func FuzzLevels(f *testing.F) {
	for i, count := range []int{1, 9, 100, 1500, 9000} {
		for j, highest := range []int{1, 2, 5} {
			levels, width := numbers(count, highest+1, pick(i+j, 1, 40)), testfile.Width(highest)
			f.Add(testfile.Hybrid(width, levels...), uint16(count), uint8(highest-1), uint8(0), false, pick(i+j, ways...))
		}
		f.Add(testfile.BitPacked(2, numbers(count, 4, 3)...), uint16(count), uint8(2), uint8(0), true, pick(i, ways...))
		f.Add(testfile.Run(1, i%2, count), uint16(count), uint8(0), uint8(0), false, pick(i, ways...))
	}
	f.Fuzz(func(t *testing.T, levels []byte, count uint16, structs, cut uint8, bitPacked bool, way uint16) {
		node := testfile.Optional("n", types.Int32)
		for range structs % 9 {
			node = testfile.Group("s", repetitions.Optional, node)
		}
		page := levelsPage(count)
		page.Def, page.BitPacked = append([]byte{}, levels...), bitPacked
		page.EditBody = damage{cut: cut}.apply // so that levels can run past the page's end
		check(t, onePage(node, way, page).Bytes(), way)
	})
}

// FuzzNestedLevels fuzzes the levels of two columns that must agree, as a list of maps.
func FuzzNestedLevels(f *testing.F) {
	const width = 3 // of both columns' definition levels
	// [{1: 1, 2: null}, {}, null], [], null, [{3: 2}]
	rep, keys, values := []int{0, 2, 1, 1, 0, 0, 0}, []int{5, 5, 3, 2, 1, 0, 5}, []int{5, 4, 3, 2, 1, 0, 5}
	for i, n := range []int{1, 2, 5, 100, 700} {
		reps := testfile.Hybrid(2, slices.Repeat(rep, n)...)
		f.Add(reps, testfile.Hybrid(width, slices.Repeat(keys, n)...), reps, testfile.Hybrid(width, slices.Repeat(values, n)...),
			uint16(n*len(rep)), uint16(4*n), pick(i, ways...))
	}
	entries := testfile.MapOf("element", repetitions.Optional, testfile.Optional("key", types.Int32), testfile.Optional("value", types.Int32))
	f.Fuzz(func(t *testing.T, keyRep, keyDef, valueRep, valueDef []byte, count, rows, way uint16) {
		chunk := func(rep, def []byte) testfile.Chunk {
			page := levelsPage(count)
			page.Rep, page.Def, page.Rows = append([]byte{}, rep...), append([]byte{}, def...), int(rows)
			return onePage(entries, way, page).RowGroups[0][0]
		}
		check(t, testfile.File{
			Schema:    []testfile.Node{testfile.ListOf("l", repetitions.Optional, entries)},
			RowGroups: []testfile.RowGroup{{chunk(keyRep, keyDef), chunk(valueRep, valueDef)}},
		}.Bytes(), way)
	})
}
