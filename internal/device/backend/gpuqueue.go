package backend

import (
	"cmp"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/recycle"
	"github.com/pqgpu/parquet-gpu/internal/stages/transfer"
)

// gpuQueue holds commands back until Wait, so that all their tables cross the
// link together, and it needs a lane only while its kernels run.
type gpuQueue struct {
	gpu  *gpu
	sent []*cuda.Event // follows the queue's pieces on each uplink
	*program
}

// program is a queue's commands since its last Wait. All become launches.
type program struct {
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

func (q *gpuQueue) Close() {
	insist(q.syncPieces)
	for _, sent := range q.sent {
		q.gpu.recycle(sent)
	}
	q.reset()
	programs.Put(q.program)
	q.program = nil
}

// syncPieces waits for the pieces that were sent.
func (q *gpuQueue) syncPieces() (err error) {
	for _, sent := range q.sent {
		err = cmp.Or(err, sent.Sync())
	}
	return err
}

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

func (p *program) Read(dst []byte, src kernel.Ptr[byte]) {
	for at := 0; at < len(dst); at += PieceSize {
		p.reads = append(p.reads, read{dst[at:min(at+PieceSize, len(dst))], src.Add(int64(at))})
	}
}

func (p *program) launch(l launch) {
	p.endTransfers()
	p.launches = append(p.launches, staged{l, p.stage(l.jobs)})
}

func (p *program) endTransfers() {
	if jobs := p.transfers; len(jobs) > 0 {
		p.transfers = jobs[:0]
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

type gpuPiece struct {
	*slot
	queue *gpuQueue
	dst   kernel.Ptr[byte]
	size  int
}

func (p gpuPiece) Bytes() []byte { return p.data[:p.size] }

func (p gpuPiece) Return() {
	p.slot.Return()
	p.queue.gpu.unpark()
}

func (p gpuPiece) Send() error {
	q := p.queue
	turn := q.gpu.pieces.Add(1) % uint32(uplinks)
	uplink := q.gpu.uplinks[turn]
	err := q.step(uplink, UploadStep, func() error { return uplink.Upload(uint64(p.dst), p.Bytes()) })
	if err = cmp.Or(err, p.guard(uplink), uplink.Record(q.sent[turn])); err != nil {
		insist(uplink.Sync)
	}
	return err
}

func (q *gpuQueue) Borrow(dst kernel.Ptr[byte], size int) (Piece, error) {
	s, err := q.gpu.up.borrow()
	if err != nil {
		return nil, err
	}
	return gpuPiece{s, q, dst, size}, nil
}

func (q *gpuQueue) Fill(dst kernel.Ptr[byte], size int, fill func([]byte) error) error {
	if size > PieceSize {
		data := make([]byte, size)
		if err := fill(data); err != nil {
			return err
		}
		return Upload(q, dst, data)
	}
	piece, err := q.Borrow(dst, size)
	if err != nil {
		return err
	}
	defer piece.Return()
	if err := fill(piece.Bytes()); err != nil {
		return err
	}
	return piece.Send()
}
