package prune

import (
	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/thrift"
)

// columnIndex is the lists of a ColumnIndex (PageIndex.md), each still encoded.
// They are read side by side once the offset index has said how long they must be.
type columnIndex struct {
	lists [nanCounts + 1]list
	pages []summary
	read  bool
}

type list struct {
	thrift.Reader
	element thrift.Type
	count   int
	present bool
}

// The fields of a ColumnIndex.
const (
	nullPages  = 1
	minValues  = 2
	maxValues  = 3
	nullCounts = 5
	nanCounts  = 8
)

func (c *column) wantIndex(r *reads) {
	if c.indexWanted || c.stored.ColumnIndex.Offset == 0 {
		return
	}
	if c.indexWanted = true; c.noted != nil {
		if noted := c.noted.index.Load(); noted != nil {
			c.index, c.locations = &columnIndex{pages: noted.pages, read: true}, noted.locations
			return
		}
	}
	r.want(c.stored.ColumnIndex, func(data []byte) { c.index = parseColumnIndex(data) })
	wantLocations(r, c.file, c.rowGroup, c.leaf, func(_ footer.Bytes, locations []location) { c.locations = locations })
}

func parseColumnIndex(data []byte) *columnIndex {
	index := new(columnIndex)
	r := thrift.NewReader(data)
	for id, typ := r.Field(0); typ != thrift.Stop; id, typ = r.Field(id) {
		if typ == thrift.List && id >= nullPages && id <= nanCounts {
			l := &index.lists[id]
			l.Reader, l.present = r, true
			l.element, l.count = l.List()
		}
		r.Skip(typ)
	}
	if r.Err() != nil {
		return nil
	}
	return index
}

// describes reports whether the index has what it must, for each of so many pages.
func (x *columnIndex) describes(pages int) bool {
	has := func(field int, element thrift.Type) bool {
		return x.lists[field].count == pages && x.lists[field].element == element
	}
	return (has(nullPages, thrift.True) || has(nullPages, thrift.False)) && has(minValues, thrift.Binary) && has(maxValues, thrift.Binary) &&
		(!x.lists[nullCounts].present || has(nullCounts, thrift.I64)) && (!x.lists[nanCounts].present || has(nanCounts, thrift.I64))
}

func (l *list) nextCount() int64 {
	if !l.present {
		return footer.Unknown
	}
	return l.Int64()
}

// pages returns a summary for each of the column's locations, or nil.
func (c *column) pages() []summary {
	x := c.index
	if x == nil {
		return nil
	}
	if !x.read && x.describes(len(c.locations)) {
		x.pages = c.readPages(x)
	}
	x.read = true
	return x.pages
}

// readPages returns nil if the index contradicts itself or the chunk's null count.
func (c *column) readPages(x *columnIndex) []summary {
	pages, sum := make([]summary, len(c.locations)), int64(0)
	for i, location := range c.locations {
		rows, nulls := location.rows.To-location.rows.From, x.lists[nullCounts].nextCount()
		nullPage := thrift.Type(x.lists[nullPages].Byte()) == thrift.True
		minimum, maximum := x.lists[minValues].Binary(), x.lists[maxValues].Binary()
		if nullPage && !x.lists[nullCounts].present {
			nulls = rows
		}
		if nullPage || !c.ordered || c.distrusted&pageBounds != 0 {
			minimum, maximum = nil, nil
		}
		if c.inList() {
			rows = c.chunk.Values
		}
		if c.distrusted&pageNulls != 0 || c.inList() {
			nulls, nullPage = footer.Unknown, false
		}
		var sound bool
		// Writers without statistics have called every page null, even in required columns.
		if pages[i], sound = c.summarize(rows, nulls, x.lists[nanCounts].nextCount(), minimum, maximum); c.gullible {
			pages[i].values = !nullPage
		} else if sum += nulls; !sound || pages[i].values == nullPage {
			return nil
		}
	}
	if x.lists[nullCounts].present && c.distrusted&pageNulls == 0 && c.nulls != footer.Unknown && sum != c.nulls && !c.gullible {
		return nil
	}
	return pages
}
