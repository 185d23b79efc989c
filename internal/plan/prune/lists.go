package prune

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/hostcodec"
	"github.com/pqgpu/parquet-gpu/internal/host/noteof"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/pages"
)

// This file finds which rows the pages of a column in lists have, where no offset index says so.

// dataPage is one whose header has been read.
type dataPage struct {
	pages.Header
	body int64 // its offset in the file
}

// errNoRows says that a chunk's pages do not start with rows, as with older writers, or cannot be told to.
var errNoRows = errors.New("the rows of the pages are not known")

// countRows makes the locations of all of a chunk's pages count rows in place of values.
func (h *headers) countRows(ctx context.Context, r io.ReaderAt, chunk *footer.Chunk, all []dataPage, maxRep int) error {
	counts := make([]int64, len(all))
	err := parallel.In(ctx, len(all), func(i int) error {
		levels, err := repetitionLevels(r, chunk, &all[i])
		if counts[i] = rowsIn(levels, int64(all[i].Values), bits.Len(uint(maxRep))); err == nil && counts[i] == 0 {
			return errNoRows
		}
		return err
	})
	var row int64
	for i, count := range counts {
		h.locations[i].rows, row = Range{row, row + count}, row+count
	}
	return err
}

// mostLevelBytes bounds those of a page that are looked into.
const mostLevelBytes = 4 << 20

// repetitionLevels reads little more of a page than it takes to decompress them, since they come first.
func repetitionLevels(r io.ReaderAt, chunk *footer.Chunk, p *dataPage) ([]byte, error) {
	var stored []byte
	grow := func(size int) error {
		have := len(stored)
		stored = slices.Grow(stored, size-have)[:size]
		if n, err := r.ReadAt(stored[have:], p.body+int64(have)); n < size-have {
			return fmt.Errorf("reading a page at offset %d: %w", p.body, noteof.Error(err))
		}
		return nil
	}
	if p.Kind == pages.DataV2 && p.RepSize <= mostLevelBytes {
		err := grow(int(p.RepSize))
		return stored, err
	}
	for size := 4 << 10; p.Kind == pages.Data && p.RepEncoding == parquet.Encodings.RLE && len(stored) < min(int(p.StoredSize), mostLevelBytes); size *= 4 {
		if err := grow(min(size, int(p.StoredSize))); err != nil {
			return nil, err
		}
		var prefix [4]byte
		if !hostcodec.Prefix(chunk.Codec, prefix[:], stored) {
			continue
		}
		length := binary.LittleEndian.Uint32(prefix[:])
		if length > mostLevelBytes {
			break
		}
		if levels := make([]byte, len(prefix)+int(length)); hostcodec.Prefix(chunk.Codec, levels, stored) {
			return levels[len(prefix):], nil
		}
	}
	return nil, errNoRows
}

// rowsIn counts the zeros among some levels in the RLE/bit-packed hybrid. It returns 0 if there are too few, or the first is none.
func rowsIn(runs []byte, levels int64, width int) (rows int64) {
	for levels > 0 {
		header, size := binary.Uvarint(runs)
		count, bytes := int64(header>>1), int64(1)
		if header&1 == 1 {
			count, bytes = 8*count, count*int64(width)
		}
		if size <= 0 || header>>32 != 0 || bytes > int64(len(runs)-size) {
			return 0
		}
		payload := runs[size:][:bytes]
		count = min(count, levels)
		zeros, startsRow := zerosIn(payload, count, width, header&1 == 1)
		if rows == 0 && count > 0 && !startsRow {
			return 0
		}
		runs, levels, rows = runs[int64(size)+bytes:], levels-count, rows+zeros
	}
	return rows
}

func zerosIn(payload []byte, count int64, width int, packed bool) (zeros int64, first bool) {
	if !packed && payload[0] == 0 {
		return count, true
	}
	for i := 0; packed && int64(i) < count; i++ {
		level := uint(payload[i*width/8])
		if last := ((i+1)*width - 1) / 8; last > i*width/8 {
			level |= uint(payload[last]) << 8
		}
		if level>>(i*width%8)&(1<<width-1) == 0 {
			zeros, first = zeros+1, first || i == 0
		}
	}
	return zeros, first
}
