package pqgpu

import (
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/read/account"
)

// WithBatchSize gives every batch but the last exactly so many rows, across row groups, files and
// filters. A batch has fewer only if it would be over a quarter of the memory limit, or
// beyond 32-bit offsets. Batches may share their memory with their neighbours. With
// [WithDictionaries], one that is made of several parts has a dictionary of its own, with each value once.
//
// The default is 0, for the sizes that are fastest: up to 16 MiB from the CPU, and more from a GPU
// or for hundreds of columns.
func WithBatchSize(rows int) ReadOption {
	return func(s *readSettings) { s.batchSize = int64(rows) }
}

// WithMemoryLimit bounds a read's working memory, on the host and on the GPU together, in bytes:
// its pages, and the batches that the caller has not yet taken. The default is 4 GiB. Most
// reads use far less, since they work ahead only while the caller keeps up.
//
// Pages and rows cannot be split, so a read goes over a limit that is too small for
// one row, or for a page and the dictionary of each column. [Limits] bounds those. With
// [WithDictionaries], a batch may always be twice the size of its dictionaries.
func WithMemoryLimit(bytes int64) ReadOption {
	return func(s *readSettings) { s.memory, s.footerMemory = bytes, bytes }
}

// MemoryBudget is a memory limit that any number of reads share. A read waits in Next until
// there is room for it. One whose caller leaves it idle while others wait gives up its memory,
// and later goes on from the same row, so one goroutine may use several reads by turns. That is
// slow if it happens often: allow 16 MiB for each read that is used by turns, and with [WithShuffledRows]
// its window too, which it would otherwise read again. With [WithBatchSize], an idle read may keep
// its next batches, up to one or about 1/256 of the budget. What a read holds
// while its store has stalled for over a second does not count against the others.
type MemoryBudget struct{ budget *account.Budget }

// NewMemoryBudget returns a budget of some bytes, which count as for [WithMemoryLimit].
func NewMemoryBudget(bytes int64) *MemoryBudget { return &MemoryBudget{account.NewBudget(bytes)} }

// WithMemoryBudget makes a read one of those that share a budget. Its own limit holds too,
// and is at most half of the budget. The default is nil, for none.
func WithMemoryBudget(budget *MemoryBudget) ReadOption {
	return func(s *readSettings) { s.budget = budget }
}

// WithAllocator sets where the buffers of records come from, and those of pages on the host.
// It is called from several goroutines at once, and gets all of them back. With the default,
// memory.DefaultAllocator, pages are in a pool of the library's own.
func WithAllocator(allocator memory.Allocator) ReadOption {
	return func(s *readSettings) { s.allocator = allocator }
}
