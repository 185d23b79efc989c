package backend

import (
	"cmp"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/device/transfer"
)

// maxBlocks caps a grid. Kernels loop over the jobs that are left.
const maxBlocks = 1 << 15

// Wait runs the launches and then the reads. Small reads follow the kernels in
// their stream. Large ones start after them, so that they hold neither a compute
// stream nor staging buffers through those kernels.
func (q *gpuQueue) Wait() error {
	defer q.reset()
	status, large := fitting(q.reads, statusSize)
	if len(large) > 0 {
		status, large = nil, q.reads
	}
	q.endTransfers()
	var err error
	if len(q.launches)+len(status) > 0 {
		err = q.runKernels(status)
	} else {
		err = q.syncUploads()
	}
	if err != nil {
		insist(q.syncUploads)
		return err
	}
	return q.download(large)
}

func (q *gpuQueue) runKernels(status []read) (err error) {
	c := q.gpu.takeStream()
	var large allocation // for tables that outgrow the stream's
	defer func() {
		if err != nil {
			insist(c.stream.Sync)
			insist(q.syncUploads)
		}
		if large.free != nil {
			large.free()
		}
		q.gpu.returnStream(c)
	}()
	if err := c.prepare(q.gpu); err != nil {
		return err
	}
	for r, at := range placed(status) {
		q.transfers = transfer.Append(q.transfers, pinnedAddress(c.status()[at:]), r.src, int64(len(r.dst)))
	}
	q.endTransfers()

	tables := c.tables.start
	if len(q.tables) <= tablesSize {
		err = q.pullTables(c)
	} else if large, err = q.gpu.alloc(int64(len(q.tables))); err == nil {
		tables = large.start
		q.relocate(tables)
		err = Upload(q, tables, q.tables)
	}
	err = cmp.Or(err, q.markUploads())
	for i := 0; q.awaits && i < len(q.uploaded); i++ {
		err = cmp.Or(err, c.stream.Wait(q.uploaded[i]))
	}
	for i := 0; i < len(q.launches) && err == nil; i++ {
		err = q.start(c, q.launches[i].launch, tables.Add(int64(q.launches[i].offset)))
	}
	if err = cmp.Or(err, c.sync(q.gpu)); err == nil {
		q.awaits = false
		for r, at := range placed(status) {
			copy(r.dst, c.status()[at:])
		}
	}
	return err
}

// pullTables has a kernel fetch the tables from a compute stream's pinned memory.
func (q *gpuQueue) pullTables(c *computeStream) error {
	q.relocate(c.tables.start)
	size := copy(c.pinned, q.tables)
	seed := transfer.Append(kernel.As[transfer.Job](c.seed())[:0], c.tables.start, pinnedAddress(c.pinned), int64(size))
	return q.start(c, newLaunch(transfer.Copy, seed), pinnedAddress(c.seed()))
}

func (q *gpuQueue) start(c *computeStream, l launch, jobs kernel.Ptr[byte]) error {
	blocks := min(l.blocks, cmp.Or(q.checking.GridLimit, maxBlocks))
	return q.gpu.step(q, c.stream, l.kernel, func() error {
		return c.stream.Launch(l.kernel, blocks, l.threads, uint64(jobs), uint32(l.count))
	})
}

// placed yields each read with its aligned offset in a buffer that holds them all.
func placed(reads []read) func(func(read, int) bool) {
	return func(yield func(read, int) bool) {
		at := 0
		for _, r := range reads {
			if !yield(r, at) {
				return
			}
			at += int(roundUp(int64(len(r.dst)), vectorSize))
		}
	}
}

// fitting splits off the first reads that together fit in size bytes.
func fitting(reads []read, size int) (first, rest []read) {
	n := 0
	for r, at := range placed(reads) {
		if at+len(r.dst) > size {
			break
		}
		n++
	}
	return reads[:n], reads[n:]
}
