// Package stringoffsets finds the strings of PLAIN BYTE_ARRAY pages, on a GPU or
// on the CPU.
//
// Such a page holds each value as a 4-byte length and then its bytes, so where a
// value starts depends on all of those before it. On a GPU, one warp follows that
// chain for each page: pass many pages in one call.
package stringoffsets

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/pqgpu/parquet-gpu/arrowdev"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column/handle"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/stages/offsets"
	"github.com/pqgpu/parquet-gpu/pages"
)

const prefixSize = 4

// Page is the values of a data page or of a dictionary page.
type Page struct {
	Data   []byte // decompressed, without levels; bytes after the last value are ignored
	Values int    // how many it declares, not counting nulls
}

// Find returns each page's offsets, as an Arrow string array has them: there are
// Values+1, and offsets[i] is the total length of the values before value i. In
// the page, value i starts at offsets[i] + 4*(i+1).
//
// A damaged page has nil offsets, and does not affect the others. The error then
// joins one [*pages.CorruptError] for each damaged page, in order, whose Page is
// its index in group, and whose Code is [pages.NegativeLength],
// [pages.LengthPastEnd], [pages.TruncatedPrefix] or [pages.TooFewValues]. With any
// other error there are no offsets at all.
func Find(device arrowdev.Device, group []Page) ([][]int32, error) {
	records, err := describe(group)
	if err != nil {
		return nil, err
	}
	found, err := run(handle.Device(device).Backend(), group, records)
	if err != nil {
		return nil, fmt.Errorf("finding string offsets on %v: %w", device, err)
	}
	var damage []error
	for i, record := range records {
		if record.Code != pages.OK {
			found[i] = nil
			place := pages.Place{RowGroup: -1, Page: i, Offset: -1}
			damage = append(damage, &pages.CorruptError{Place: place, Code: record.Code})
		}
	}
	return found, errors.Join(damage...)
}

func describe(group []Page) ([]kernel.Page, error) {
	records := make([]kernel.Page, len(group))
	for i, page := range group {
		switch {
		case page.Values < 0:
			return nil, fmt.Errorf("page %d: the number of values, %d, is negative", i, page.Values)
		case len(page.Data) > math.MaxInt32:
			return nil, fmt.Errorf("page %d: %d bytes are more than a Parquet page can hold", i, len(page.Data))
		}
		// One value more than can fit meets the same fault as any higher count, so
		// a page cannot claim more memory than its own size.
		values := min(page.Values, len(page.Data)/prefixSize+1)
		records[i] = kernel.Page{Size: uint32(len(page.Data)), Values: uint32(values)}
	}
	return records, nil
}

// run returns the pages' offsets, and leaves their codes in their records.
func run(device backend.Device, group []Page, records []kernel.Page) ([][]int32, error) {
	q, err := device.Queue(context.Background())
	if err != nil {
		return nil, err
	}
	var memory *backend.Block
	defer func() {
		q.Close()
		memory.Release()
	}()

	var plan backend.Plan
	var table kernel.Ptr[kernel.Page]
	jobs := make([]offsets.Job, len(group))
	backend.Reserve(&plan, &table, int64(len(group)))
	for i, record := range records {
		backend.Reserve(&plan, &records[i].Data, int64(record.Size))
		// Zeroed, because a damaged page leaves some unwritten, and all are read back.
		backend.ReserveZeroed(&plan, &jobs[i].Offsets, int64(record.Values)+1)
	}
	if memory, err = plan.Commit(q); err != nil {
		return nil, err
	}

	found := make([][]int32, len(group))
	for i, record := range records {
		if err := backend.Upload(q, record.Data, group[i].Data); err != nil {
			return nil, err
		}
		jobs[i].Page = table.Add(int64(i))
		found[i] = backend.Read(q, kernel.Ptr[int32](jobs[i].Offsets), int(record.Values)+1)
	}
	backend.Write(q, table, records)
	backend.Run(q, offsets.Plain, jobs)
	q.Read(kernel.Bytes(records), kernel.Ptr[byte](table))
	return found, q.Wait()
}
