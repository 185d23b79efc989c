package footer

import (
	"bytes"
	"runtime"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/format/thrift"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
)

// Nearly all of a large footer is its list of row groups. That list is parsed once, in one pass that checks it and
// keeps where each column chunk lies. What only filters need, such as statistics, stays as it is stored.

// The slots in which that pass finds its values.
const (
	filePathSlot = iota + 1
	metadataSlot
	cryptoSlot
	physicalSlot
	codecSlot
	valuesSlot
	decodedSizeSlot
	sizeSlot
	dataOffsetSlot
	dictionaryOffsetSlot
	pageCountsSlot
	chunkSlots // the end of those of a chunk

	rowsSlot
	ordinalSlot
	pageTypeSlot
	pageCountSlot
)

// The structures of that list in parquet.thrift. Any that fits them, arrow-go decodes.
var (
	rowGroupShape = thrift.ShapeOf(
		thrift.Required(1, thrift.List).Of(thrift.Struct, chunkShape).Each(), thrift.Required(2, thrift.I64), thrift.Required(3, thrift.I64).Into(rowsSlot),
		thrift.Optional(4, thrift.List).Of(thrift.Struct, thrift.ShapeOf( // SortingColumn
			thrift.Required(1, thrift.I32), thrift.Required(2, thrift.True), thrift.Required(3, thrift.True))),
		thrift.Optional(7, thrift.I16).Into(ordinalSlot),
	)
	chunkShape = thrift.ShapeOf(
		thrift.Optional(1, thrift.Binary).Into(filePathSlot), thrift.Required(2, thrift.I64),
		thrift.Optional(3, thrift.Struct).Of(thrift.Struct, columnMetadataShape).Into(metadataSlot),
		thrift.Optional(8, thrift.Struct).Into(cryptoSlot).Of(thrift.Struct, thrift.ShapeOf( // ColumnCryptoMetaData
			thrift.Optional(2, thrift.Struct).Of(thrift.Struct, thrift.ShapeOf(thrift.Required(1, thrift.List).Of(thrift.Binary, nil))))),
	)
	columnMetadataShape = thrift.ShapeOf(
		thrift.Required(1, thrift.I32).Into(physicalSlot), thrift.Required(2, thrift.List).Of(thrift.I32, nil), thrift.Required(3, thrift.List).Of(thrift.Binary, nil),
		thrift.Required(4, thrift.I32).Into(codecSlot), thrift.Required(5, thrift.I64).Into(valuesSlot),
		thrift.Required(6, thrift.I64).Into(decodedSizeSlot), thrift.Required(7, thrift.I64).Into(sizeSlot),
		thrift.Optional(8, thrift.List).Of(thrift.Struct, thrift.ShapeOf(thrift.Required(1, thrift.Binary))), // KeyValue
		thrift.Required(9, thrift.I64).Into(dataOffsetSlot), thrift.Optional(11, thrift.I64).Into(dictionaryOffsetSlot),
		thrift.Optional(13, thrift.List).Each().Of(thrift.Struct, thrift.ShapeOf( // PageEncodingStats
			thrift.Required(1, thrift.I32).Into(pageTypeSlot), thrift.Required(2, thrift.I32), thrift.Required(3, thrift.I32).Into(pageCountSlot))),
		thrift.Optional(16, thrift.Struct).Of(thrift.Struct, thrift.ShapeOf( // SizeStatistics
			thrift.Optional(2, thrift.List).Of(thrift.I64, nil), thrift.Optional(3, thrift.List).Of(thrift.I64, nil))),
		thrift.Optional(17, thrift.Struct).Of(thrift.Struct, thrift.ShapeOf( // GeospatialStatistics
			thrift.Optional(1, thrift.Struct).Of(thrift.Struct, thrift.ShapeOf( // BoundingBox
				thrift.Required(1, thrift.Double), thrift.Required(2, thrift.Double), thrift.Required(3, thrift.Double), thrift.Required(4, thrift.Double))),
			thrift.Optional(2, thrift.List).Of(thrift.I32, nil))),
	)
)

// rowGroup is what a footer says of one row group.
type rowGroup struct {
	rows       int64
	firstRow   int64 // in the file
	ordinal    int16
	hasOrdinal bool
	start, end int32 // in the footer
}

// contents is the chunks of a row group.
type contents struct {
	data   []byte // the row group as it is stored
	chunks []compactChunk
}

// compactChunk is what every read needs of a ColumnChunk.
type compactChunk struct {
	position
	start  int32 // in its row group's data
	simple bool  // it lies in this file, and is not encrypted. Otherwise it must be parsed whole.
}

// parsed is a row group with its chunks.
type parsed struct {
	rowGroup
	contents
}

// index returns a footer's row groups, the footer with that list left empty, and the
// footer's length. It returns no footer if anything in the list is out of the ordinary,
// and leaves it to arrow-go's decoder to accept that or to say what is wrong.
func index(footer []byte) (groups []parsed, rest []byte, length int) {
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
func indexRowGroups(footer []byte, start, count int) (groups []parsed, end int) {
	segments := make([][]parsed, max(min((len(footer)-start)/leastSegment, runtime.GOMAXPROCS(0), count), 1))
	size := (len(footer)-start)/len(segments) + 1
	_ = parallel.For(len(segments), func(i int) error { // A segment that fails is a wrong guess.
		segments[i] = guessRowGroups(footer, start, start+i*size, start+(i+1)*size, count)
		return nil
	})
	guessed := slices.Concat(segments...)
	p := newParser()
	groups = make([]parsed, 0, min(count, len(guessed)))
	for end = start; len(groups) < count; end = int(groups[len(groups)-1].end) {
		for len(guessed) > 0 && int(guessed[0].start) < end {
			guessed = guessed[1:]
		}
		if len(guessed) > 0 && int(guessed[0].start) == end {
			groups = append(groups, guessed[0])
		} else if g, ok := p.rowGroup(footer, end); ok {
			groups = append(groups, g)
		} else {
			break
		}
	}
	return groups, end
}

// guessRowGroups returns consecutive row groups that start in [from, to). One writer starts
// them all with the same bytes: the header of the list of columns.
func guessRowGroups(footer []byte, first, from, to, most int) (groups []parsed) {
	p := newParser()
	const patternSize = 3
	pattern := footer[first:min(first+patternSize, len(footer))]
	for guesses := 0; from < min(to, len(footer)) && len(groups) < most; {
		if g, ok := p.rowGroup(footer, from); ok {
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

// parser parses row groups, one after another.
type parser struct {
	thrift.Values
	start  int // of the row group
	chunks []compactChunk
}

// absent is in the slots of fields that have not been seen. It is the value of no 32-bit integer.
const absent = 1 << 32

func newParser() *parser {
	p := new(parser)
	p.Element = p.element
	return p
}

// element follows each PageEncodingStats, and each ColumnChunk.
func (p *parser) element(start int) {
	s := &p.Slots
	if s[pageTypeSlot] != absent {
		if s[pageTypeSlot] != dictionaryPage {
			s[pageCountsSlot] += s[pageCountSlot]
		}
		s[pageTypeSlot] = absent
		return
	}
	p.chunks = append(p.chunks, compactChunk{
		position: position{
			DataPageOffset: s[dataOffsetSlot], dictionaryOffset: s[dictionaryOffsetSlot], size: s[sizeSlot], decodedSize: s[decodedSizeSlot],
			values: s[valuesSlot], dataPages: clampPages(s[pageCountsSlot]), physical: int32(s[physicalSlot]), codec: int32(s[codecSlot]),
		},
		start: int32(start - p.start), simple: s[filePathSlot] == 0 && s[cryptoSlot] == 0 && s[metadataSlot] != 0,
	})
	clear(s[:chunkSlots])
}

// rowGroup reports whether one starts at an offset.
func (p *parser) rowGroup(footer []byte, start int) (g parsed, ok bool) {
	p.Slots, p.start, p.chunks = [len(p.Slots)]int64{ordinalSlot: absent, pageTypeSlot: absent}, start, p.chunks[:0]
	end := rowGroupShape.Check(footer, start, &p.Values)
	if end < 0 {
		return g, false
	}
	ordinal := p.Slots[ordinalSlot]
	g.rowGroup = rowGroup{rows: p.Slots[rowsSlot], ordinal: int16(ordinal), hasOrdinal: ordinal != absent, start: int32(start), end: int32(end)}
	g.contents = contents{footer[start:end], slices.Clone(p.chunks)}
	return g, true
}
