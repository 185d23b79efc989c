package pqgpu

import (
	"context"
	"fmt"

	"github.com/pqgpu/parquet-gpu/internal/plan/dataset"
)

// Split is a part of a read, which any process can do with [OpenSplit]. It names its
// files with their sizes and versions, and carries the read's schema, filter and
// partition values. It holds no keys, and no credentials but any in its files' names, as in a presigned URL.
type Split struct{ split *dataset.Split }

// Splits plans a read as splits of whole row groups, each of at most size stored bytes
// unless it has only one. In order they give exactly the rows of [Dataset.Records], so
// there are none if no row can match. A filter with [WithOffset] or [WithLimit] gives only one, of any size.
//
// They carry the options that decide columns, types and rows. The others, such as
// [WithDevice], have no effect here: each split's reader chooses its own.
func (d *Dataset) Splits(ctx context.Context, size int64, options ...ReadOption) ([]Split, error) {
	if size <= 0 {
		return nil, fmt.Errorf("the size of a split is %d, and must be positive", size)
	}
	s, err := readWith(ctx, options)
	if err != nil {
		return nil, planError(err)
	}
	planned, err := d.files.Splits(ctx, size, &s.query)
	if err != nil {
		return nil, planError(err)
	}
	splits := make([]Split, len(planned))
	for i := range planned {
		splits[i].split = planned[i]
	}
	return splits, nil
}

// OpenSplit returns the dataset of a split's rows, in a store that has its files under
// the same names. It needs no listing. A read of it refuses the options that decide
// columns, types and rows, and fails with [ErrChanged] if a file has changed.
func OpenSplit(ctx context.Context, store Store, split Split, options ...OpenOption) (*Dataset, error) {
	d, settings, err := newDataset(ctx, store, options, false)
	if err != nil {
		return nil, err
	}
	if d.files, err = dataset.OpenSplit(settings.connect(store), split.split, settings.footers(store)); err != nil {
		return nil, err
	}
	return d, nil
}

// Size returns the stored bytes of the columns that the split reads.
func (s Split) Size() int64 {
	if s.split == nil {
		return 0
	}
	return s.split.Size
}

// MarshalBinary returns the split in a form that this and all later versions read.
func (s Split) MarshalBinary() ([]byte, error) { return s.split.Marshal() }

// UnmarshalBinary parses what [Split.MarshalBinary] returns.
func (s *Split) UnmarshalBinary(data []byte) error {
	split, err := dataset.UnmarshalSplit(data)
	if err == nil {
		s.split = split
	}
	return err
}
