package backend

import (
	"cmp"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/stages/transfer"
)

// maxBlocks caps a grid. Kernels loop over the jobs that are left.
const maxBlocks = 1 << 15

// Wait runs the launches and then the reads. Small reads follow the kernels in
// their lane. Large ones start after them, so that they hold neither a lane nor
// the ring's buffers idle.
func (q *gpuQueue) Wait() error {
	defer q.reset()
	status, large := fitting(q.reads, laneStatusSize)
	if len(large) > 0 {
		status, large = nil, q.reads
	}
	q.endTransfers()
	var err error
	if len(q.launches)+len(status) > 0 {
		err = q.runInLane(status)
	} else {
		err = q.syncPieces()
	}
	if err != nil {
		insist(q.syncPieces)
		return err
	}
	var pieces [][]read
	for len(large) > 0 {
		var piece []read
		piece, large = fitting(large, PieceSize)
		pieces = append(pieces, piece)
	}
	return parallel.For(len(pieces), func(i int) error { return q.download(pieces[i]) })
}

func (q *gpuQueue) runInLane(status []read) (err error) {
	l := q.gpu.takeLane()
	var large allocation // for tables that outgrow the lane's
	defer func() {
		if err != nil {
			insist(l.stream.Sync)
			insist(q.syncPieces)
		}
		if large.free != nil {
			large.free()
		}
		q.gpu.returnLane(l)
	}()
	if err := l.prepare(q.gpu); err != nil {
		return err
	}
	for r, at := range placed(status) {
		q.transfers = transfer.Append(q.transfers, pinnedAddress(l.status()[at:]), r.src, int64(len(r.dst)))
	}
	q.endTransfers()

	tables := l.tables.start
	if len(q.tables) <= laneTablesSize {
		err = q.pullTables(l)
	} else if large, err = q.gpu.alloc(int64(len(q.tables))); err == nil {
		tables = large.start
		q.relocate(tables)
		err = Upload(q, tables, q.tables)
	}
	for _, sent := range q.sent {
		err = cmp.Or(err, l.stream.Wait(sent))
	}
	for i := 0; i < len(q.launches) && err == nil; i++ {
		err = q.start(l, q.launches[i].launch, tables.Add(int64(q.launches[i].offset)))
	}
	if err = cmp.Or(err, l.sync(q.gpu)); err == nil {
		for r, at := range placed(status) {
			copy(r.dst, l.status()[at:])
		}
	}
	return err
}

// pullTables has a kernel fetch the tables from the lane's pinned memory.
func (q *gpuQueue) pullTables(l *lane) error {
	q.relocate(l.tables.start)
	size := copy(l.pinned, q.tables)
	seed := transfer.Append(kernel.As[transfer.Job](l.seed())[:0], l.tables.start, pinnedAddress(l.pinned), int64(size))
	return q.start(l, newLaunch(transfer.Copy, seed), pinnedAddress(l.seed()))
}

func (q *gpuQueue) start(in *lane, l launch, jobs kernel.Ptr[byte]) error {
	blocks := min(l.blocks, cmp.Or(int(GridLimit.Load()), maxBlocks))
	return q.step(in.stream, l.kernel, func() error {
		return in.stream.Launch(l.kernel, blocks, l.threads, uint64(jobs), uint32(l.count))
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

// download carries out reads through one buffer of the ring.
func (q *gpuQueue) download(reads []read) error {
	s, err := q.gpu.down.borrow()
	if err != nil {
		return err
	}
	defer s.Return()
	downlink := q.gpu.downlink
	err = q.step(downlink, DownloadStep, func() error {
		for r, at := range placed(reads) {
			if err := downlink.Download(s.data[at:][:len(r.dst)], uint64(r.src)); err != nil {
				return err
			}
		}
		return nil
	})
	if err := cmp.Or(err, s.guard(downlink), s.settle()); err != nil {
		insist(downlink.Sync)
		return err
	}
	for r, at := range placed(reads) {
		copy(r.dst, s.data[at:])
	}
	return nil
}
