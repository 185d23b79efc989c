// Package pipeline runs a read. It groups row groups into units, decodes several
// units at once within a memory limit, and hands over their batches in order.
//
//	unit 0   fetch ── measure ── assemble
//	unit 1            fetch ──── measure ── assemble
//	unit 2                       fetch ──── measure ── assemble
package pipeline

import (
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/read/assemble"
	"github.com/pqgpu/parquet-gpu/internal/read/fetch"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/pages"
)

// unitsOnGPU is how many units may be ahead of the consumer. It takes several to
// keep the link busy while the pages of others wait for their kernels.
const unitsOnGPU = 16

// Config describes a read.
type Config struct {
	assemble.Options
	// These three describe the file of the ranges that name no Input.
	File   io.ReaderAt
	Footer *footer.File
	Tree   *schema.Tree
	own    *Input

	Remote    bool    // the files are slow to answer
	Ranges    []Range // none empty
	Records   bool    // outputs are host records, not device batches
	Checksums bool
	Limits    Limits
	Memory    int64

	// Device returns the device for the next unit, given the stored bytes of the whole read.
	Device func(bytes int64) backend.Device
	// FallBack lets the CPU finish a unit for which a GPU has no memory.
	FallBack bool
	// Filter, unless it is nil, returns the rows and fields of a batch to keep.
	Filter func(backend.Queue, *column.Batch) (*column.Batch, error)
}

// Limits bounds what a file may ask for.
type Limits struct {
	measure.Limits
	PageMemory, RowSize int64
}

// DefaultMemory is the Config.Memory of a caller who sets none.
const DefaultMemory = 4 << 30

// DefaultLimits are above what real files have.
var DefaultLimits = Limits{
	Limits:     measure.Limits{PageSize: 3 << 29, PageValues: 1 << 28},
	PageMemory: 8 << 30,
	RowSize:    4 << 30,
}

// Half of the memory is for pages. A quarter is for batches that wait for the
// consumer, and a quarter for the one that it is waiting for.
func (c *Config) workSize() int64  { return c.Memory / 2 }
func (c *Config) batchSize() int64 { return c.Memory / 4 }

// unitSize is the memory of a unit that is made of small row groups.
func (c *Config) unitSize() int64 { return min(64<<20, c.Memory/16) }

// Stats counts a read's work so far.
type Stats struct {
	BytesRead, BytesDecompressed int64
	Pages, GPUPages              int64
	RowsRejected                 int64            // by the filter
	Host                         measure.HostWork // for GPUPages
	OutOfMemory                  bool             // the CPU took over from a GPU
}

// Reader is a read in progress.
type Reader struct {
	config  Config
	readers fetch.Readers
	outbox  *outbox
	planErr error // follows the last unit
	// awaitTurn returns nil once the consumer waits for a unit.
	awaitTurn func(context.Context, *unit) error

	ctx     context.Context
	cancel  context.CancelCauseFunc
	running sync.WaitGroup

	mu    sync.Mutex
	stats Stats
}

func newReader(config Config) *Reader {
	config.own = &Input{Source: fetch.SourceOf(config.File), Footer: config.Footer, Tree: config.Tree}
	return &Reader{config: config, readers: fetch.Readers{Remote: config.Remote}}
}

// Start starts a read, which the caller must close.
func Start(ctx context.Context, config Config) *Reader {
	r := newReader(config)
	var units []*unit
	units, r.planErr = plan(&r.config)
	r.outbox = newOutbox(units, config.batchSize())
	r.awaitTurn = r.outbox.awaitFirst
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	r.running.Add(1)
	context.AfterFunc(r.ctx, func() {
		defer r.running.Done()
		r.outbox.update(func() {})
	})
	r.running.Go(func() { r.dispatch(units) })
	return r
}

// dispatch starts the units in order. It stops early only when the context has
// ended, which the consumer sees for itself.
func (r *Reader) dispatch(units []*unit) {
	var bytes int64
	for _, u := range slices.Backward(units) {
		u.following = bytes
		bytes += u.stored
	}
	memory := semaphore.NewWeighted(r.config.workSize())
	ahead := func() int {
		if r.config.Device(bytes).CUDA() != nil {
			return unitsOnGPU
		}
		if r.config.Remote { // Most units are only waiting for their bytes.
			return max(runtime.GOMAXPROCS(0), unitsOnGPU)
		}
		return runtime.GOMAXPROCS(0)
	}
	for _, u := range units {
		if r.outbox.admit(r.ctx, ahead) != nil || memory.Acquire(r.ctx, u.budget) != nil {
			return
		}
		d := decoder{Reader: r, unit: u, device: r.config.Device(bytes)}
		r.running.Go(func() {
			err := parallel.Guard(func() error { return d.run(r.ctx, func() bool { return false }) })
			u.passLink()
			memory.Release(u.budget)
			r.outbox.finish(u, err)
		})
		<-u.linkFree
	}
}

// Next returns the next output, which the caller must release, or io.EOF. After
// any error the read has stopped and holds nothing.
func (r *Reader) Next() (Output, error) {
	output, err := r.outbox.take(r.ctx)
	if err == io.EOF && r.planErr != nil { //nolint:errorlint // A wrapped EOF is a failed read.
		err = r.planErr
	}
	if err != nil {
		r.Close(err)
	}
	return output, err
}

// Close stops the read and frees what it holds. Next then returns the first cause.
func (r *Reader) Close(cause error) {
	r.cancel(cause)
	r.running.Wait()
	r.outbox.discard()
}

// Stats returns the work done so far, which runs ahead of Next.
func (r *Reader) Stats() Stats {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stats
}

func (r *Reader) count(more Stats) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &r.stats
	s.BytesRead += more.BytesRead
	s.BytesDecompressed += more.BytesDecompressed
	s.RowsRejected += more.RowsRejected
	s.Pages += more.Pages
	s.GPUPages += more.GPUPages
	s.Host.Decrypted += more.Host.Decrypted
	s.Host.Decompressed += more.Host.Decompressed
	s.Host.Decoded += more.Host.Decoded
	s.OutOfMemory = s.OutOfMemory || more.OutOfMemory
}

// isDamage reports whether an error is the file's, and so will happen again.
func isDamage(err error) bool {
	return errors.As(err, new(*pages.CorruptError)) || errors.As(err, new(*pages.LimitError))
}
