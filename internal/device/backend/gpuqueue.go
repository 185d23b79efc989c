package backend

import (
	"slices"
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/device/transfer"
	"github.com/pqgpu/parquet-gpu/internal/host/recycle"
)

// gpuQueue holds commands back until Wait, so that all their tables are uploaded
// together, and it needs a compute stream only while its kernels run.
type gpuQueue struct {
	gpu *gpu
	*program

	uploaded []*cuda.Event // one on each upload stream
	awaits   bool          // the events stand for uploads that nothing has waited for yet
	stale    atomic.Bool   // there are later uploads to wait for
}

// program is a queue's commands since its last Wait. All become launches.
type program struct {
	checking  Checks
	tables    []byte
	launches  []staged
	transfers []transfer.Job // that will make the next launch
	reads     []read
}

var programs recycle.Pool[program]

// staged is a launch whose jobs are among the tables.
type staged struct {
	launch
	offset int
}

// inTables marks a transfer's source as an offset in the tables, until they have
// an address.
const inTables = 1 << 63

func (q *gpuQueue) Device() Device { return q.gpu }

func (q *gpuQueue) alloc(size int64) (allocation, error) { return q.gpu.alloc(size) }

func (q *gpuQueue) Close() {
	insist(q.syncUploads)
	for _, event := range q.uploaded {
		q.gpu.recycle(event)
	}
	q.reset()
	programs.Put(q.program)
	q.program = nil
}

func (q *gpuQueue) Fill(dst kernel.Ptr[byte], size int, write func([]byte) error) error {
	defer q.stale.Store(true)
	return q.gpu.fill(dst, size, write)
}

func (q *gpuQueue) AwaitUploads() {
	q.stale.Store(true)
	_ = q.markUploads() // Wait tries again, and reports a failure.
}

// markUploads makes the queue's events stand for all the uploads that it must wait for.
func (q *gpuQueue) markUploads() error {
	if !q.stale.Load() {
		return nil
	}
	q.awaits = true
	for i, event := range q.uploaded {
		if err := q.gpu.uploads[i].Record(event); err != nil {
			return err
		}
	}
	q.stale.Store(false)
	return nil
}

// syncUploads waits on the host for the uploads that the queue must wait for.
func (q *gpuQueue) syncUploads() error {
	err := q.markUploads()
	for i := 0; q.awaits && err == nil && i < len(q.uploaded); i++ {
		err = q.uploaded[i].Sync()
	}
	q.awaits = err != nil
	return err
}

func (p *program) Checks() Checks { return p.checking }

func (p *program) reset() {
	p.tables, p.transfers = p.tables[:0], p.transfers[:0]
	recycle.Empty(&p.launches)
	recycle.Empty(&p.reads)
}

// stage adds a table and returns its offset.
func (p *program) stage(table []byte) int {
	offset := len(p.tables)
	size := int(roundUp(int64(len(table)), vectorSize))
	p.tables = slices.Grow(p.tables, size)[:offset+size]
	copy(p.tables[offset:], table)
	return offset
}

func (p *program) Write(dst kernel.Ptr[byte], src []byte) {
	p.transfers = transfer.Append(p.transfers, dst, inTables+kernel.Ptr[byte](p.stage(src)), int64(len(src)))
}

func (p *program) Zero(dst kernel.Ptr[byte], size int64) {
	p.transfers = transfer.Append(p.transfers, dst, 0, size)
}

func (p *program) Copy(dst, src kernel.Ptr[byte], size int64) {
	p.transfers = transfer.Append(p.transfers, dst, src, size)
}

func (p *program) Read(dst []byte, src kernel.Ptr[byte]) {
	for at := 0; at < len(dst); at += StagingSize {
		p.reads = append(p.reads, read{dst[at:min(at+StagingSize, len(dst))], src.Add(int64(at))})
	}
}

func (p *program) launch(l launch) {
	p.endTransfers()
	p.launches = append(p.launches, staged{l, p.stage(l.jobs)})
}

func (p *program) endTransfers() {
	if jobs := p.transfers; len(jobs) > 0 {
		if p.transfers = jobs[:0]; p.checking.Isolate && transfer.Overlap(jobs) {
			panic("backend: transfers overlap, and so race on a GPU")
		}
		p.launch(newLaunch(transfer.Copy, jobs))
	}
}

// relocate tells the transfers where the tables will be on the device.
func (p *program) relocate(tables kernel.Ptr[byte]) {
	for _, l := range p.launches {
		if l.kernel != transfer.Copy.Kernel {
			continue
		}
		jobs := kernel.As[transfer.Job](p.tables[l.offset:])[:l.count]
		for i := range jobs {
			if jobs[i].Src >= inTables {
				jobs[i].Src += tables - inTables
			}
		}
	}
}
