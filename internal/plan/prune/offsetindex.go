package prune

import (
	"sort"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/format/thrift"
)

// holding returns the index of a row's page.
func holding(locations []location, row int64) int {
	return sort.Search(len(locations)-1, func(i int) bool { return locations[i].rows.To > row })
}

// location is one data page, with its header.
type location struct {
	footer.Bytes
	rows Range
}

// wantLocations calls use with a chunk's data pages, if its offset index is sound.
func wantLocations(r *reads, f *footer.File, rowGroup int, leaf *schema.Leaf, use func(dictionary footer.Bytes, locations []location)) {
	chunk, err := f.Chunk(rowGroup, leaf)
	if err != nil || chunk.Decryptor != nil {
		return // The read itself reports any damage.
	}
	column, err := f.Column(rowGroup, leaf.Column)
	if err != nil || distrusted(f.Meta.WriterVersion(), &keys{leaf: leaf})&offsetIndex != 0 {
		return
	}
	key := chunkKey{rowGroup, leaf.Column}
	if h := notedPages(f, key, f.Rows(rowGroup)); h != nil && h.indexed == nil {
		use(h.dictionary, h.locations)
		return
	}
	r.want(column.OffsetIndex, func(data []byte) {
		locations := parseOffsetIndex(data, footer.Bytes{Offset: chunk.Offset, Size: chunk.Size}, f.Rows(rowGroup))
		if locations == nil {
			return
		}
		// Where the footer tells the dictionary from the data, the index must agree with it.
		if first := locations[0].Offset; column.DataPageOffset <= chunk.Offset || first == column.DataPageOffset {
			h := &headers{dictionary: footer.Bytes{Offset: chunk.Offset, Size: first - chunk.Offset}, locations: locations}
			notePages(f, key, h)
			use(h.dictionary, locations)
		}
	})
}

// parseOffsetIndex returns nil unless the pages follow one another to the end
// of the chunk, and divide its rows among them.
func parseOffsetIndex(data []byte, chunk footer.Bytes, rows int64) (locations []location) {
	r := thrift.NewReader(data)
	for id, typ := r.Field(0); typ != thrift.Stop; id, typ = r.Field(id) {
		if id != 1 || typ != thrift.List {
			r.Skip(typ)
			continue
		}
		element, count := r.List()
		if element != thrift.Struct {
			return nil
		}
		for range count {
			next := parseLocation(&r)
			next.rows.To = rows
			if next.Offset < chunk.Offset || next.Size <= 0 || next.Size > chunk.End()-next.Offset || next.rows.From >= rows {
				return nil
			}
			if n := len(locations); n > 0 {
				last := &locations[n-1]
				if last.rows.To = next.rows.From; next.Offset != last.End() || last.rows.To <= last.rows.From {
					return nil
				}
			}
			locations = append(locations, next)
		}
	}
	if r.Err() != nil || locations == nil || locations[0].rows.From != 0 || locations[len(locations)-1].End() != chunk.End() {
		return nil
	}
	return locations
}

func parseLocation(r *thrift.Reader) location {
	l := location{rows: Range{From: footer.Unknown}}
	for id, typ := r.Field(0); typ != thrift.Stop; id, typ = r.Field(id) {
		switch {
		case id == 1 && typ == thrift.I64:
			l.Offset = r.Int64()
		case id == 2 && typ == thrift.I32:
			l.Size = int64(r.Int32())
		case id == 3 && typ == thrift.I64:
			l.rows.From = r.Int64()
		default:
			r.Skip(typ)
		}
	}
	return l
}
