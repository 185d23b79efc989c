package dataset

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan/cache"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// The most that a dataset's own cache keeps. Reading a footer again costs a remote store a round trip.
const mostKept, mostKeptRemote = 32 << 20, 256 << 20

// summary is the little of a footer that a dataset always keeps.
type summary struct {
	identity schema.Identity
	rows     []int64 // of each row group
	groups   int64   // that have any
	empty    bool
	perGroup int64 // the memory of a row group's part of the footer
}

// Footers says how a dataset reads its footers, and where it keeps them.
type Footers struct {
	footer.Many
	Cache *cache.Cache // or nil for one of its own
	// Owner is the same for datasets whose files have the same footers if their names, sizes and versions are the same.
	Owner any
}

// footers is what all reads of a dataset share.
type footers struct {
	*Footers
	cache  *cache.Cache
	shapes Shapes
}

func newFooters(f *Footers) *footers {
	return &footers{Footers: f, cache: cmp.Or(f.Cache, cache.New(0))}
}

// reading is the footers as one read uses them.
type reading struct {
	*footers
	source func(*file) *store.Source
	link   *store.Link
	bound  int64 // on those that are read at once
}

// within returns the footers for a read with a memory limit.
func (d *Dataset) within(memory int64) reading {
	const share = 16
	r := reading{d.footers, d.source, d.link, min(memory/share, mostKept)}
	if d.link != nil {
		r.bound = min(memory/share, mostKeptRemote)
	}
	if r.Cache == nil {
		r.cache.SetBound(r.bound)
	}
	return r
}

// atOnce returns how many footers to have in use at a time.
func (r reading) atOnce() int {
	return int(min(max(r.bound/max(r.Largest(), 1), 1), store.Requests))
}

// readers returns how many of some footers to read at a time.
func (r reading) readers(count int) int {
	if r.link != nil {
		return store.Requests
	}
	return min(r.atOnce(), r.link.AtOnce(count))
}

// open returns the footers of some files, or their outlines.
func (r reading) open(ctx context.Context, files []*file) ([]*footer.File, error) {
	opened := make([]*footer.File, len(files))
	return opened, parallel.Waiting(ctx, len(files), r.link.AtOnce(len(files)), func(ctx context.Context, i int) (err error) {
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

// summarize reads the footers of the files that have no summary yet.
func (r reading) summarize(ctx context.Context, files []*file) error {
	var unread []*file
	for _, f := range files {
		if f.summary.Load() == nil {
			unread = append(unread, f)
		}
	}
	if unread == nil {
		return nil
	}
	if r.link == nil && r.Largest() == 0 { // The first says how many fit in memory at once.
		if _, err := r.get(ctx, unread[0]); err != nil {
			return err
		}
		unread = unread[1:]
	}
	return parallel.Waiting(ctx, len(unread), r.readers(len(unread)), func(ctx context.Context, i int) error {
		_, err := r.get(ctx, unread[i])
		return err
	})
}

// begin keeps the files of a new read in the cache, in place of any others. It returns how many are there.
func (r reading) begin(files []*file) (hits int64) {
	r.cache.Begin(slices.ContainsFunc(files, func(f *file) bool { return r.kept(f) == nil }))
	for _, f := range files {
		if r.kept(f) != nil {
			hits++
		}
	}
	return hits
}

func (r reading) key(f *file) cache.Key {
	if r.Owner == nil || f.Version == "" { // Another dataset may see other bytes under the same name.
		return cache.Key{Owner: r.footers, Object: f.Object}
	}
	return cache.Key{Owner: r.Owner, Object: f.Object}
}

// kept returns a file's footer or its outline, if the cache has either.
func (r reading) kept(f *file) *footer.File {
	kept := r.cache.Touch(f.entry.Load())
	if kept == nil && r.Cache != nil {
		e := r.cache.Find(r.key(f))
		f.entry.Store(e)
		kept = r.cache.Touch(e)
	}
	return kept
}

// withRowGroups returns a file's footer with the contents of at least some row groups, or of all for nil.
func (r reading) withRowGroups(ctx context.Context, f *file, groups []int) (part *footer.File, _ error) {
	read, err := r.get(ctx, f)
	if err != nil {
		return nil, err
	}
	switch {
	case read.Outline() == read:
		err = r.source(f).Several(ctx, func(file io.ReaderAt) (err error) {
			part, err = read.Load(file, groups)
			return err
		})
	case read.Notes != nil || groups == nil: // The cache has it.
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
	var err error
	read := r.kept(f)
	isNew := read == nil
	if isNew {
		read, err = r.Read(r.source(f).At(ctx), f.Size, r.link != nil)
	} else if f.summary.Load() != nil {
		return read, nil
	}
	if err == nil && f.amongData && schema.IsPositionDeletes(read.Meta, f.mayBeDeletes()) {
		err = errPositionDeletes
	}
	if err != nil {
		return nil, f.blame(err)
	}
	s := &summary{identity: schema.Identify(read.Meta, read.SchemaBytes()), rows: make([]int64, read.NumRowGroups()), empty: read.NumRows() == 0}
	for i := range s.rows {
		s.rows[i], s.perGroup = read.Rows(i), max(s.perGroup, read.RowGroupSize(i))
		s.groups += min(s.rows[i], 1)
	}
	if !f.summary.CompareAndSwap(nil, s) && !slices.Equal(f.summary.Load().rows, s.rows) {
		return nil, f.blame(store.ErrChanged)
	}
	if isNew {
		f.entry.Store(r.cache.Add(r.key(f), read))
	}
	return read, nil
}
