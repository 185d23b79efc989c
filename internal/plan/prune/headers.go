package prune

import (
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/host/noteof"
	"github.com/pqgpu/parquet-gpu/pages"
)

const (
	// A header without long statistics fits in the first read, and any usual one in the last.
	firstHeaderRead, lastHeaderRead = 128, 64 << 10
	// A chunk whose pages are smaller, after the first few, is read sooner than their headers are.
	leastPageSize, fewPages = 4 << 10, 32
)

// headers is where a chunk's first pages are.
type headers struct {
	dictionary footer.Bytes
	locations  []location
	indexed    []bool // for each location, whether its page uses the dictionary; nil if the offset index gave them
}

// rows returns how many the pages have.
func (h *headers) rows() int64 { return h.locations[len(h.locations)-1].rows.To }

// readHeaders goes from one page header to the next, until it has passed some values, each of which it takes for a row.
// It returns nil if that does not pay, or if anything is amiss: the read of the whole chunk then reports that.
// It appends the data pages to a list, unless that is nil.
func readHeaders(r io.ReaderAt, chunk *footer.Chunk, rows int64, requestCost func() int64, all *[]dataPage) (*headers, error) {
	h, buffer := new(headers), make([]byte, firstHeaderRead)
	for at, row, end := chunk.Offset, int64(0), chunk.Offset+chunk.Size; row < rows; {
		if n := int64(len(h.locations)); at == end || !paysToWalk(chunk, requestCost()) || n >= fewPages && at-chunk.Offset < n*leastPageSize {
			return nil, nil
		}
		data := buffer[:min(int64(len(buffer)), end-at)]
		if n, err := r.ReadAt(data, at); n < len(data) {
			return nil, fmt.Errorf("reading a page header at offset %d: %w", at, noteof.Error(err))
		}
		header, size, err := pages.ParseHeader(data)
		if errors.Is(err, io.ErrUnexpectedEOF) && len(data) == len(buffer) && len(buffer) < lastHeaderRead {
			buffer = make([]byte, 4*len(buffer))
			continue
		}
		page := footer.Bytes{Offset: at, Size: int64(size) + int64(header.StoredSize)}
		switch {
		case err != nil || page.End() > end || header.Kind == pages.Other:
			return nil, nil //nolint:nilerr // See above.
		case header.Kind == pages.Dictionary && at == chunk.Offset:
			h.dictionary = page
		case header.Kind == pages.Dictionary || int64(header.Values) > chunk.Values-row:
			return nil, nil
		default:
			h.locations, row = append(h.locations, location{page, Range{row, row + int64(header.Values)}}), row+int64(header.Values)
			h.indexed = append(h.indexed, header.Encoding == parquet.Encodings.RLEDict || header.Encoding == parquet.Encodings.PlainDict)
			if all != nil {
				*all = append(*all, dataPage{header, at + int64(size)})
			}
		}
		at = page.End()
	}
	return h, nil
}

// paysToWalk reports whether reading each of a chunk's headers costs much less than reading its pages.
func paysToWalk(chunk *footer.Chunk, requestCost int64) bool {
	return chunk.Decryptor == nil && chunk.Size/chunk.DataPages >= 4*requestCost
}
