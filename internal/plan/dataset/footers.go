package dataset

import (
	"context"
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
}

// footers reads a dataset's footers, and keeps the first that fit in a bound. A read goes through
// its files more than once, so to keep the last used instead would never find one.
type footers struct {
	*footer.Many
	mu   sync.Mutex
	kept map[*file]*footer.File
	size int64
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

// open returns the footers of some files.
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
	slots := make(chan struct{}, 1) // for large footers, which are read one at a time
	return parallel.Waiting(ctx, len(unread), store.Requests, func(ctx context.Context, i int) error {
		if r.atOnce() < store.Requests/8 && r.link == nil {
			slots <- struct{}{}
			defer func() { <-slots }()
		}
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
	r.kept, r.size = map[*file]*footer.File{}, 0
	for _, f := range files {
		if kept := old[f]; kept != nil && r.kept[f] == nil {
			r.kept[f], r.size = kept, r.size+kept.Size()
		}
	}
}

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
		s.rows[i] = read.Rows(i)
	}
	if !f.summary.CompareAndSwap(nil, s) && !slices.Equal(f.summary.Load().rows, s.rows) {
		return nil, f.blame(store.ErrChanged)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.kept[f] == nil && (r.size+read.Size() <= r.bound || len(r.kept) == 0) {
		r.kept[f], r.size = read, r.size+read.Size()
	}
	return read, nil
}
