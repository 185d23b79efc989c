package footer

import (
	"bytes"
	"runtime"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/format/thrift"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
)

// Nearly all of a large footer is its list of row groups. That list is checked and
// indexed, but not decoded: a read parses only the column chunks that it selects.

// The structures of that list in parquet.thrift. Any that fits them, arrow-go decodes.
var (
	rowGroupShape = thrift.ShapeOf(
		thrift.Required(1, thrift.List).Of(thrift.Struct, chunkShape), thrift.Required(2, thrift.I64), thrift.Required(3, thrift.I64),
		thrift.Optional(4, thrift.List).Of(thrift.Struct, thrift.ShapeOf( // SortingColumn
			thrift.Required(1, thrift.I32), thrift.Required(2, thrift.True), thrift.Required(3, thrift.True))),
	)
	chunkShape = thrift.ShapeOf(
		thrift.Required(2, thrift.I64), thrift.Optional(3, thrift.Struct).Of(thrift.Struct, columnMetadataShape),
		thrift.Optional(8, thrift.Struct).Of(thrift.Struct, thrift.ShapeOf( // ColumnCryptoMetaData
			thrift.Optional(2, thrift.Struct).Of(thrift.Struct, thrift.ShapeOf(thrift.Required(1, thrift.List).Of(thrift.Binary, nil))))),
	)
	columnMetadataShape = thrift.ShapeOf(
		thrift.Required(1, thrift.I32), thrift.Required(2, thrift.List).Of(thrift.I32, nil), thrift.Required(3, thrift.List).Of(thrift.Binary, nil),
		thrift.Required(4, thrift.I32), thrift.Required(5, thrift.I64), thrift.Required(6, thrift.I64), thrift.Required(7, thrift.I64),
		thrift.Required(9, thrift.I64),
		thrift.Optional(8, thrift.List).Of(thrift.Struct, thrift.ShapeOf(thrift.Required(1, thrift.Binary))), // KeyValue
		thrift.Optional(13, thrift.List).Of(thrift.Struct, thrift.ShapeOf( // PageEncodingStats
			thrift.Required(1, thrift.I32), thrift.Required(2, thrift.I32), thrift.Required(3, thrift.I32))),
		thrift.Optional(16, thrift.Struct).Of(thrift.Struct, thrift.ShapeOf( // SizeStatistics
			thrift.Optional(2, thrift.List).Of(thrift.I64, nil), thrift.Optional(3, thrift.List).Of(thrift.I64, nil))),
		thrift.Optional(17, thrift.Struct).Of(thrift.Struct, thrift.ShapeOf( // GeospatialStatistics
			thrift.Optional(1, thrift.Struct).Of(thrift.Struct, thrift.ShapeOf( // BoundingBox
				thrift.Required(1, thrift.Double), thrift.Required(2, thrift.Double), thrift.Required(3, thrift.Double), thrift.Required(4, thrift.Double))),
			thrift.Optional(2, thrift.List).Of(thrift.I32, nil))),
	)
)

// rowGroup is what a footer's index says of one row group.
type rowGroup struct {
	rows       int64
	firstRow   int64 // in the file
	ordinal    int16
	hasOrdinal bool
	start, end int32   // in the footer
	chunks     []int32 // where each ColumnChunk starts in the footer
}

// index returns a footer's row groups, the footer with that list left empty, and the
// footer's length. It returns no footer if anything in the list is out of the ordinary,
// and leaves it to arrow-go's decoder to accept that or to say what is wrong.
func index(footer []byte) (groups []rowGroup, rest []byte, length int) {
	const rowGroupsField = 4
	var from, to int // the list
	r := thrift.NewReader(footer)
	for id, typ := r.Field(0); typ != thrift.Stop; id, typ = r.Field(id) {
		if id != rowGroupsField {
			r.Skip(typ)
			continue
		}
		if typ != thrift.List || from != 0 {
			return nil, nil, 0
		}
		from = r.Pos()
		element, count := r.List()
		if groups, to = indexRowGroups(footer, r.Pos(), count); count > 0 && element != thrift.Struct || len(groups) < count {
			return nil, nil, 0
		}
		r.MoveTo(to)
	}
	if r.Err() != nil || from == 0 {
		return nil, nil, 0
	}
	const emptyList = byte(thrift.Struct)
	return groups, slices.Concat(footer[:from], []byte{emptyList}, footer[to:r.Pos()]), r.Pos()
}

const (
	// leastSegment is the fewest bytes of a footer that are worth another core.
	leastSegment = 64 << 10
	// maxGuesses bounds the work on a segment that is full of false starts.
	maxGuesses = 8
)

// indexRowGroups returns up to count row groups from an offset on, and where they end.
//
// Each row group starts where the one before ends. To use all cores, the footer is cut into
// segments, and each is indexed from a guess at its first row group. The true sequence then
// takes over a segment's row groups if it arrives at their start, so a wrong guess only costs time.
func indexRowGroups(footer []byte, start, count int) (groups []rowGroup, end int) {
	segments := make([][]rowGroup, max(min((len(footer)-start)/leastSegment, runtime.GOMAXPROCS(0), count), 1))
	size := (len(footer)-start)/len(segments) + 1
	_ = parallel.For(len(segments), func(i int) error { // A segment that fails is a wrong guess.
		segments[i] = guessRowGroups(footer, start, start+i*size, start+(i+1)*size, count)
		return nil
	})
	guessed := slices.Concat(segments...)
	groups = make([]rowGroup, 0, min(count, len(guessed)))
	for end = start; len(groups) < count; end = int(groups[len(groups)-1].end) {
		for len(guessed) > 0 && int(guessed[0].start) < end {
			guessed = guessed[1:]
		}
		if len(guessed) > 0 && int(guessed[0].start) == end {
			groups = append(groups, guessed[0])
		} else if g, ok := indexRowGroup(footer, end); ok {
			groups = append(groups, g)
		} else {
			break
		}
	}
	return groups, end
}

// guessRowGroups returns consecutive row groups that start in [from, to). One writer starts
// them all with the same bytes: the header of the list of columns.
func guessRowGroups(footer []byte, first, from, to, most int) (groups []rowGroup) {
	const patternSize = 3
	pattern := footer[first:min(first+patternSize, len(footer))]
	for guesses := 0; from < min(to, len(footer)) && len(groups) < most; {
		if g, ok := indexRowGroup(footer, from); ok {
			groups, from = append(groups, g), int(g.end)
			continue
		}
		next := bytes.Index(footer[from+1:min(to, len(footer))], pattern)
		if guesses++; len(groups) > 0 || next < 0 || guesses > maxGuesses {
			break
		}
		from += 1 + next
	}
	return groups
}

// indexRowGroup reports whether a row group starts at an offset.
func indexRowGroup(footer []byte, start int) (g rowGroup, ok bool) {
	const columnsField, rowsField, ordinalField = 1, 3, 7
	const mostColumns = 256 // that a list is believed to have before they are seen
	end := rowGroupShape.Check(footer, start, func(id int16, typ thrift.Type, at int) {
		switch {
		case id == columnsField && typ == thrift.List:
			r := thrift.NewReader(footer[at:])
			_, count := r.List()
			g.chunks = make([]int32, 0, min(count, mostColumns))
		case id == columnsField && typ == thrift.Struct:
			g.chunks = append(g.chunks, int32(at))
		case id == rowsField && typ == thrift.I64:
			r := thrift.NewReader(footer[at:])
			g.rows = r.Int64()
		case id == ordinalField && typ == thrift.I16:
			r := thrift.NewReader(footer[at:])
			g.ordinal, g.hasOrdinal = int16(r.Int32()), true
		}
	})
	g.start, g.end = int32(start), int32(end)
	return g, end >= 0
}
