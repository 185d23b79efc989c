package dataset

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// The most that a dataset keeps of footers. Reading one again costs a remote store a round trip.
const mostKept, mostKeptRemote = 32 << 20, 256 << 20

// summary is the little of a footer that a dataset always keeps.
type summary struct {
	identity schema.Identity
	rows     []int64 // of each row group
	empty    bool
	perGroup int64 // the memory of a row group's part of the footer
}

// footers reads a dataset's footers, and keeps the first that fit in a bound. A read goes through
// its files more than once, so to keep the last used instead would never find one. Of the others
// it keeps outlines, by which any row group's part of a footer can be read alone.
type footers struct {
	*footer.Many
	mu    sync.Mutex
	kept  map[*file]*footer.File
	whole []*file // those of them that have outlines, and are kept whole
	size  int64
}

func newFooters(many *footer.Many) *footers {
	return &footers{Many: many, kept: map[*file]*footer.File{}}
}

// reading is the footers as one read uses them.
type reading struct {
	*footers
	source func(*file) *store.Source
	link   *store.Link
	bound  int64 // on those that are kept, and on those that are read at once
}

// within returns the footers for a read with a memory limit.
func (d *Dataset) within(memory int64) reading {
	const share = 16
	if d.link != nil {
		return reading{d.footers, d.source, d.link, min(memory/share, mostKeptRemote)}
	}
	return reading{d.footers, d.source, nil, min(memory/share, mostKept)}
}

// atOnce returns how many footers to have in use at a time.
func (r reading) atOnce() int {
	return int(min(max(r.bound/max(r.Largest(), 1), 1), store.Requests))
}

// readers returns how many footers to read at a time.
func (r reading) readers() int {
	if r.link != nil {
		return store.Requests
	}
	return r.atOnce()
}

// open returns the footers of some files, or their outlines.
func (r reading) open(ctx context.Context, files []*file) ([]*footer.File, error) {
	opened := make([]*footer.File, len(files))
	return opened, parallel.Waiting(ctx, len(files), store.Requests, func(ctx context.Context, i int) (err error) {
		opened[i], err = r.get(ctx, files[i])
		return err
	})
}

// each visits the footers of some files in order.
func (r reading) each(ctx context.Context, files []*file, visit func(*file, *footer.File) error) error {
	for len(files) > 0 {
		opened, err := r.open(ctx, files[:min(r.atOnce(), len(files))])
		for i := 0; i < len(opened) && err == nil; i++ {
			err = visit(files[i], opened[i])
		}
		if err != nil {
			return err
		}
		files = files[len(opened):]
	}
	return nil
}

// summarize reads the footers of the files that have no summary yet, in place of those of other files.
func (r reading) summarize(ctx context.Context, files []*file) error {
	unread := slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return f.summary.Load() != nil })
	if len(unread) > 0 {
		r.keepOnly(files)
	}
	if r.link == nil && r.Largest() == 0 && len(unread) > 0 { // The first says how many fit in memory at once.
		if _, err := r.get(ctx, unread[0]); err != nil {
			return err
		}
		unread = unread[1:]
	}
	return parallel.Waiting(ctx, len(unread), r.readers(), func(ctx context.Context, i int) error {
		_, err := r.get(ctx, unread[i])
		return err
	})
}

func (r reading) keepOnly(files []*file) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.size < r.bound/2 {
		return
	}
	old := r.kept
	r.kept, r.whole, r.size = map[*file]*footer.File{}, nil, 0
	for _, f := range files {
		if kept := old[f]; kept != nil {
			r.keep(f, kept)
		}
	}
}

// keep needs the lock. An outline may take the place of the contents of the footers that were kept last.
func (r reading) keep(f *file, read *footer.File) {
	if r.kept[f] != nil {
		return
	}
	outline := read.Outline()
	if size := read.Size(); r.size+size <= r.bound || len(r.kept) == 0 {
		if r.kept[f], r.size = read, r.size+size; outline != nil && outline != read {
			r.whole = append(r.whole, f)
		}
		return
	}
	if outline == nil {
		return
	}
	for r.size+outline.Size() > r.bound && len(r.whole) > 0 {
		last := r.whole[len(r.whole)-1]
		shed := r.kept[last].Outline()
		r.kept[last], r.whole, r.size = shed, r.whole[:len(r.whole)-1], r.size-r.kept[last].Size()+shed.Size()
	}
	if r.size+outline.Size() <= r.bound {
		r.kept[f], r.size = outline, r.size+outline.Size()
	}
}

// withRowGroups returns a file's footer with the contents of at least some row groups, or of all for nil.
func (r reading) withRowGroups(ctx context.Context, f *file, groups []int) (part *footer.File, _ error) {
	read, err := r.get(ctx, f)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	isKept := r.kept[f] == read
	r.mu.Unlock()
	switch {
	case read.Outline() == read:
		err = r.source(f).Several(ctx, func(file io.ReaderAt) (err error) {
			part, err = read.Load(file, groups)
			return err
		})
	case isKept || groups == nil:
		part = read
	default:
		part = read.Only(groups)
	}
	if errors.Is(err, footer.ErrOtherFooter) {
		err = store.ErrChanged
	}
	if err != nil {
		return nil, f.blame(err)
	}
	return part, nil
}

// get returns a file's footer, or its outline.
func (r reading) get(ctx context.Context, f *file) (*footer.File, error) {
	r.mu.Lock()
	kept := r.kept[f]
	r.mu.Unlock()
	if kept != nil {
		return kept, nil
	}
	read, err := r.Read(r.source(f).At(ctx), f.Size, r.link != nil)
	if err == nil && f.amongData && schema.IsPositionDeletes(read.Meta, f.mayBeDeletes()) {
		err = errPositionDeletes
	}
	if err != nil {
		return nil, f.blame(err)
	}
	s := &summary{identity: schema.Identify(read.Meta, read.SchemaBytes()), rows: make([]int64, read.NumRowGroups()), empty: read.NumRows() == 0}
	for i := range s.rows {
		s.rows[i], s.perGroup = read.Rows(i), max(s.perGroup, read.RowGroupSize(i))
	}
	if !f.summary.CompareAndSwap(nil, s) && !slices.Equal(f.summary.Load().rows, s.rows) {
		return nil, f.blame(store.ErrChanged)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.keep(f, read)
	return read, nil
}
