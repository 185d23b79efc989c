package urls

import (
	"cmp"
	"context"
	"fmt"

	"github.com/pqgpu/parquet-gpu/internal/plan/dataset"
	"github.com/pqgpu/parquet-gpu/internal/plan/listing"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// MixedError says that two locations cannot be one dataset.
type MixedError struct{ first, second string }

func (e *MixedError) Error() string {
	return fmt.Sprintf("%s and %s are read as one, and so must both be on disk, on the web, on Hugging Face or in one bucket", e.first, e.second)
}

// Opening says how to open some locations.
type Opening struct {
	Options []pqgpu.OpenOption
	// Alone says that one location that is a file takes no columns from its folders, as with pqgpu.Open.
	Alone bool
	// Rows, unless it is 0, says that no more than the first so many will be read, with no filter.
	Rows    int64
	Columns []string // that those rows are read in, or nil
}

// Open returns the dataset of at least one location. For a few rows it leaves out those of a store's that come
// after them, since each costs a request.
func (o Opening) Open(ctx context.Context, locations []Location) (*pqgpu.Dataset, error) {
	first, names := locations[0], make([]string, len(locations))
	for i, l := range locations {
		if names[i] = l.Name; l.Store != first.Store {
			return nil, &MixedError{first.Label, l.Label}
		}
	}
	const growth = 8
	store := cmp.Or(first.Store, pqgpu.LocalStore())
	for count := dataset.FirstFiles; first.Store != nil && o.Rows > 0 && count < len(names); count *= growth {
		if !listing.SettlesKeys(names, count) {
			continue
		}
		d, err := pqgpu.OpenDataset(ctx, store, names[:count], o.Options...)
		if err != nil {
			return nil, err
		}
		if enough, err := o.isEnough(ctx, d); err != nil || enough {
			return d, err
		}
	}
	d, err := pqgpu.OpenDataset(ctx, store, names, o.Options...)
	if err != nil || !o.Alone || len(names) > 1 {
		return d, err
	}
	if files := d.Files(); len(files) == 1 && files[0].Name == first.Name {
		return pqgpu.OpenFiles(ctx, store, []pqgpu.DataFile{{Object: files[0].Object}}, o.Options...)
	}
	return d, nil
}

// isEnough reports whether a dataset has the rows and the columns. That takes only footers, which it keeps for its read.
func (o Opening) isEnough(ctx context.Context, d *pqgpu.Dataset) (bool, error) {
	if o.Columns != nil {
		for _, err := range pqgpu.Records(ctx, d, pqgpu.WithColumns(o.Columns...), pqgpu.WithLimit(0), pqgpu.WithBackend(pqgpu.CPU)) {
			if err != nil { // The whole dataset may have them, or else its read says what is wrong.
				return false, nil
			}
		}
	}
	rows := o.Rows
	for record, err := range pqgpu.Records(ctx, d, pqgpu.WithColumns(), pqgpu.WithLimit(rows), pqgpu.WithBackend(pqgpu.CPU)) {
		if err != nil {
			return false, err
		}
		rows -= record.NumRows()
	}
	return rows == 0, nil
}
