// Package cache keeps what files say about themselves, within one bound: their footers, and the notes
// that reads make of their statistics, page indexes and bloom filters.
//
// A read goes through its files more than once, and the next read through the same. To keep the last used would
// never find one. So the first that fit stay, and give way only to a read that has no use for them. Of footers
// that do not fit it keeps outlines, by which any row group's part can be read alone.
package cache

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// Cache is for any number of goroutines, and datasets.
type Cache struct {
	bound atomic.Int64
	// An entry may be dropped once it has not been touched in the epoch. One starts with a read that may need room.
	epoch atomic.Int64
	full  atomic.Bool

	mu      sync.Mutex
	entries map[Key]*Entry
	whole   []*Entry // that could make do with an outline, oldest first
	size    int64
	swept   int64 // the last epoch in which old entries were dropped
}

// Key is the same for two files only if they have the same footer.
type Key struct {
	Owner any // stands for a store, and for how its files are opened
	store.Object
}

// Entry is one file's place in a cache.
type Entry struct {
	footer atomic.Pointer[footer.File] // or nil once it is dropped
	epoch  atomic.Int64
	size   int64 // with its notes
}

// New returns a cache of some bytes.
func New(bound int64) *Cache {
	c := &Cache{entries: map[Key]*Entry{}}
	c.bound.Store(bound)
	return c
}

// Bound returns the most bytes that the cache takes in.
func (c *Cache) Bound() int64 { return c.bound.Load() }

// SetBound applies to what is added from now on.
func (c *Cache) SetBound(bound int64) {
	if c.bound.Load() != bound { // Reads on other cores then need not load it again.
		c.bound.Store(bound)
	}
}

// Size returns about the bytes that the cache holds.
func (c *Cache) Size() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.size
}

// Begin comes before a read touches all entries that it will use. Adds says whether it knows that it will add others.
func (c *Cache) Begin(adds bool) {
	if adds || c.full.Load() && c.full.Swap(false) {
		c.epoch.Add(1)
	}
}

// Touch returns the footer or the outline of an entry, or nil if that is nil or was dropped.
func (c *Cache) Touch(e *Entry) *footer.File {
	if e == nil {
		return nil
	}
	if epoch := c.epoch.Load(); e.epoch.Load() != epoch {
		e.epoch.Store(epoch)
	}
	return e.footer.Load()
}

// Find returns a file's entry, or nil.
func (c *Cache) Find(key Key) *Entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[key]
}

// keySize is about what an entry takes beyond its footer.
const keySize = 256

// Add keeps a footer that nobody else has yet, or else its outline. It returns the file's entry, or nil.
func (c *Cache) Add(key Key, f *footer.File) *Entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[key]; e != nil {
		return e
	}
	e, outline := &Entry{size: f.Size() + keySize}, f.Outline()
	switch {
	case c.hasRoom(e.size) || len(c.entries) == 0:
		if f.Notes = (&footer.Notes{Reserve: func(bytes int64) bool { return c.reserve(e, f, bytes) }}); outline != nil {
			c.whole = append(c.whole, e)
		}
	case outline == nil:
		return nil
	default:
		f, e.size = outline, outline.Size()+keySize
		for !c.hasRoom(e.size) {
			if !c.shed() {
				return nil
			}
		}
	}
	e.footer.Store(f)
	c.Touch(e)
	c.entries[key], c.size = e, c.size+e.size
	return e
}

func (c *Cache) reserve(e *Entry, f *footer.File, bytes int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Touch(e) != f || !c.hasRoom(bytes) {
		return false
	}
	e.size, c.size = e.size+bytes, c.size+bytes
	return true
}

// hasRoom needs the lock. If there is no room, it first drops the entries of earlier epochs.
func (c *Cache) hasRoom(bytes int64) bool {
	if epoch := c.epoch.Load(); bytes > c.Bound()-c.size && c.swept < epoch {
		maps.DeleteFunc(c.entries, func(_ Key, e *Entry) bool {
			old := e.epoch.Load() < epoch
			if old {
				c.size -= e.size
				e.footer.Store(nil)
			}
			return old
		})
		c.swept, c.whole = epoch, slices.DeleteFunc(c.whole, func(e *Entry) bool { return e.footer.Load() == nil })
	}
	ok := bytes <= c.Bound()-c.size
	if !ok {
		c.full.Store(true)
	}
	return ok
}

// shed needs the lock. It leaves the newest whole footer with its outline, and reports whether there was one.
func (c *Cache) shed() bool {
	if len(c.whole) == 0 {
		return false
	}
	e := c.whole[len(c.whole)-1]
	outline := e.footer.Load().Outline()
	e.footer.Store(outline)
	c.whole, c.size, e.size = c.whole[:len(c.whole)-1], c.size-e.size+outline.Size()+keySize, outline.Size()+keySize
	return true
}
