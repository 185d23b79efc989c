package pqarrow

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	arrowgo "github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
	"github.com/pqgpu/parquet-gpu/internal/host/noteof"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/internal/read"
	"github.com/pqgpu/parquet-gpu/internal/read/schedule"
	"github.com/pqgpu/parquet-gpu/pages"
)

// source is what the reads of one FileReader share.
type source struct {
	input   *store.Source
	props   *parquet.ReaderProperties
	mem     memory.Allocator
	footer  func() (*footer.File, error)
	arrowGo func() (*arrowgo.FileReader, error) // only for levels

	// Unless Props.Parallel is set, arrow-go makes one call at a time to the file and
	// to the allocator, so programs pass ones that allow no more.
	serialInput *store.Source
	serialMem   memory.Allocator
}

func newSource(rdr *file.Reader, mem memory.Allocator) *source {
	// Only the page index reader leads to the file's bytes.
	index := rdr.GetPageIndexReader()
	if mem == nil {
		mem = memory.DefaultAllocator
	}
	size := rdr.MetaData().GetSourceFileSize()
	input := store.SourceOf(index.Input, size, 0)
	s := &source{input: input, props: index.Props, mem: mem, serialInput: input, serialMem: mem}
	s.footer = sync.OnceValues(func() (*footer.File, error) { return adopt(rdr, index.Input) })
	s.arrowGo = sync.OnceValues(func() (*arrowgo.FileReader, error) {
		return arrowgo.NewFileReader(rdr, ArrowReadProperties{}, memory.NewGoAllocator())
	})
	if input.Link != nil {
		s.serialInput = store.SourceOf(&lockedReader{r: index.Input}, size, 0)
	}
	if !hostmem.IsCollected(mem) {
		s.serialMem = &lockedAllocator{mem: mem}
	}
	return s
}

func (s *source) useFooter(f *footer.File) {
	s.footer = func() (*footer.File, error) { return f, nil }
}

// open is file.NewParquetReader with a footer that has been checked.
func open(r parquet.ReaderAtSeeker, props *parquet.ReaderProperties) (*file.Reader, *footer.File, error) {
	size, err := sizeOf(r)
	if err != nil {
		return nil, nil, err
	}
	props = cmp.Or(props, parquet.NewReaderProperties(nil))
	checked, err := footer.Read(r, size, limit.Default, props.FileDecryptProps)
	if err != nil {
		return nil, nil, reword(err)
	}
	rdr, err := file.NewParquetReader(r, file.WithReadProps(props), file.WithMetadata(checked.Whole()))
	return rdr, checked, err
}

func adopt(rdr *file.Reader, input io.Seeker) (_ *footer.File, err error) {
	meta := rdr.MetaData()
	size := meta.GetSourceFileSize()
	if size == 0 { // The footer came through file.WithMetadata.
		if size, err = sizeOf(input); err != nil {
			return nil, err
		}
	}
	adopted, err := footer.Adopt(meta, size)
	if err == nil && adopted.Meta.NumColumns() != meta.NumColumns() {
		// arrow-go has taken an empty group for a column, and misnumbered the rest.
		return nil, &pages.UnsupportedError{Place: pages.At(-1), Feature: "an empty group in a footer that arrow-go parsed"}
	}
	return adopted, err
}

func sizeOf(input io.Seeker) (int64, error) {
	size, err := input.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, fmt.Errorf("finding the file's size: %w", noteof.Error(err))
	}
	return size, nil
}

// options returns the settings of a read, and the file as that may use it.
func (s *source) options(parallel bool) (_ read.Options, _ *store.Source, err error) {
	o, input := read.Options{Options: schedule.Options{Limits: limit.Default}, MemoryLimit: read.DefaultMemory}, s.serialInput
	if o.Records, o.Allocator = true, s.serialMem; parallel {
		input, o.Allocator = s.input, s.mem
	}
	o.Limits.PageSize = min(o.Limits.PageSize, max(s.props.GetMaxCompressedPageSize(), s.props.GetMaxUncompressedPageSize()))
	o.Devices, err = schedule.Choose("auto", 0, true)
	return o, input, err
}

// reword makes an error name what a user of this package can change, in place of an
// option of package pqgpu.
func reword(err error) error {
	exceeded, ok := errors.AsType[*pages.LimitError](err)
	if !ok {
		return err
	}
	reworded := *exceeded
	switch {
	case exceeded.Option == limit.WithInt96Unit: // There is no such property.
		return fmt.Errorf("%w: %w", arrow.ErrInvalid, err)
	case exceeded.Option == limit.WithDecryption:
		reworded.Option = "parquet.ReaderProperties.FileDecryptProps"
		if exceeded.Column != "" { // Programs can tell this case in arrow-go only by its text.
			return fmt.Errorf("hidden column, no decryption key available for encrypted column %q: %w", exceeded.Column, &reworded)
		}
	case exceeded.Option == limit.WithLargeOffsets:
		reworded.Option = forceLarge
	case exceeded.Limit == limit.PageSize:
		reworded.Option = "parquet.ReaderProperties.MaxUncompressedPageSize"
	}
	return &reworded
}

const forceLarge = "ArrowReadProperties.SetForceLarge"

type lockedReader struct {
	mu sync.Mutex
	r  io.ReaderAt
}

func (l *lockedReader) ReadAt(p []byte, offset int64) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.r.ReadAt(p, offset)
}

type lockedAllocator struct {
	mu  sync.Mutex
	mem memory.Allocator
}

func (l *lockedAllocator) Allocate(size int) []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.mem.Allocate(size)
}

func (l *lockedAllocator) Reallocate(size int, b []byte) []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.mem.Reallocate(size, b)
}

func (l *lockedAllocator) Free(b []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.mem.Free(b)
}
