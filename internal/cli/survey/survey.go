// Package survey sums up how a Parquet file is laid out, from its footer and page headers, and says
// what that means for the speed of a read.
package survey

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan/prune"
	"github.com/pqgpu/parquet-gpu/pages"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// A File is a file's layout. Its totals are complete after [File.Scan].
type File struct {
	Size, Rows int64
	Writer     string
	Fields     []*schema.Node
	RowGroups  []RowGroup
	Columns    []*Column

	source  *io.SectionReader
	footer  *footer.File
	scanned atomic.Int64 // bytes

	mu sync.Mutex // guards the totals during Scan
}

// Totals describes a set of pages.
type Totals struct {
	Pages, Values   int64
	Stored, Decoded int64 // bytes before and after decompression, without headers
	LargestPage     int64 // decompressed
}

// MeanPage returns the mean size of a page, decompressed.
func (t *Totals) MeanPage() int64 { return t.Decoded / max(t.Pages, 1) }

func (t *Totals) add(page *pages.Page) {
	t.Pages++
	t.Values += int64(page.Values)
	t.Stored += int64(page.StoredSize)
	t.Decoded += int64(page.DecodedSize)
	t.LargestPage = max(t.LargestPage, int64(page.DecodedSize))
}

// A RowGroup is all columns' pages in one row group.
type RowGroup struct {
	Totals
	Rows int64
}

// A Column is one leaf's pages in all row groups.
type Column struct {
	*schema.Leaf
	Totals
	prune.Statistics
	Type      arrow.DataType
	Codecs    []compress.Compression // in the order first met
	Encodings []parquet.Encoding     // of data pages, likewise
	Encrypted bool                   // so its pages are not counted

	damage error // the first
}

// New returns the layout of a file that the library has opened, and so has checked.
func New(checked *pqgpu.File, source *io.SectionReader) (_ *File, err error) {
	f := &File{Size: source.Size(), Rows: checked.NumRows(), Writer: checked.Metadata().GetCreatedBy(), source: source}
	if f.footer, err = footer.Adopt(checked.Metadata(), f.Size); err != nil {
		return nil, err
	}
	tree, err := schema.Build(f.footer.Meta, schema.Options{Int96Unit: arrow.Nanosecond})
	if err != nil {
		return nil, err
	}
	f.Fields = tree.Fields
	f.addColumns(tree.Fields)
	for group := range f.footer.NumRowGroups() {
		f.RowGroups = append(f.RowGroups, RowGroup{Rows: f.footer.Rows(group)})
	}
	return f, nil
}

func (f *File) addColumns(nodes []*schema.Node) {
	for _, node := range nodes {
		if f.addColumns(node.Children); node.Leaf != nil {
			f.Columns = append(f.Columns, &Column{Leaf: node.Leaf, Type: node.Field.Type, Statistics: prune.StatisticsOf(f.footer, node)})
		}
	}
}

// Progress returns the share of the file that Scan has read. Any goroutine may call it.
func (f *File) Progress() float64 { return min(float64(f.scanned.Load())/float64(f.Size), 1) }

// Scan reads every page header. It goes on past a damaged chunk: see [File.Damage].
func (f *File) Scan(ctx context.Context) error {
	return parallel.For(len(f.Columns), func(i int) error {
		c := f.Columns[i]
		for group := range f.RowGroups {
			if f.footer.Rows(group) == 0 {
				continue // as a read does
			}
			err := f.scanChunk(ctx, group, c)
			if failed, ok := errors.AsType[readError](err); ok {
				return failed.error
			}
			c.damage = cmp.Or(c.damage, err)
		}
		return ctx.Err()
	})
}

// Damage returns the first error of the first column whose pages could not all be counted.
func (f *File) Damage() error {
	for _, c := range f.Columns {
		if c.damage != nil {
			return c.damage
		}
	}
	return nil
}

// readError is a failure of the source, which says nothing about the file.
type readError struct{ error }

const readSize = 256 << 10

var buffers = sync.Pool{New: func() any { return new([readSize]byte) }}

func (f *File) scanChunk(ctx context.Context, group int, c *Column) error {
	chunk, err := f.footer.Chunk(group, c.Leaf)
	if exceeded, ok := errors.AsType[*pages.LimitError](err); ok && exceeded.Option == limit.WithDecryption {
		c.Encrypted = true
		return nil
	}
	if err != nil {
		return err
	}
	c.Codecs = include(c.Codecs, chunk.Codec)

	buffer := buffers.Get().(*[readSize]byte)
	defer buffers.Put(buffer)
	scanner := pages.NewScanner(chunk.Chunk, false)
	var found []pages.Page
	for at := int64(0); at < chunk.Size && !scanner.Done() && err == nil && ctx.Err() == nil; at += readSize {
		data := buffer[:min(readSize, chunk.Size-at)]
		if _, err := f.source.ReadAt(data, chunk.Offset+at); err != nil {
			return readError{err}
		}
		f.scanned.Add(int64(len(data)))
		found, err = scanner.Feed(found[:0], data)
		f.count(group, c, found)
	}
	return err
}

func (f *File) count(group int, c *Column, found []pages.Page) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := range found {
		page := &found[i]
		c.add(page)
		f.RowGroups[group].add(page)
		if page.Kind != pages.Dictionary {
			c.Encodings = include(c.Encodings, page.Encoding)
		}
	}
}

// include adds a value to a short set. Only a damaged file has more values than the set holds.
func include[T comparable](set []T, value T) []T {
	if len(set) == 16 || slices.Contains(set, value) {
		return set
	}
	return append(set, value)
}
