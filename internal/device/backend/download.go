package backend

import (
	"cmp"
	"context"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
)

// mostCopies is how many copies may fill one staging buffer. The driver takes microseconds over
// each, however small, so more reads than that are left to one kernel.
const mostCopies = 32

// download carries out reads whose sources are complete, through as many staging buffers as they need.
func (q *gpuQueue) download(reads []read) error {
	var parts [][]read
	for len(reads) > 0 {
		var part []read
		part, reads = fitting(reads, StagingSize)
		parts = append(parts, part)
	}
	return parallel.For(len(parts), func(i int) error { return q.downloadTogether(parts[i]) })
}

// downloadTogether carries out reads through one staging buffer.
func (q *gpuQueue) downloadTogether(reads []read) error {
	s, err := q.gpu.down.borrow()
	if err != nil {
		return err
	}
	defer s.Return()
	if len(reads) > mostCopies {
		err = q.gpu.stageByKernel(s, reads)
	} else {
		err = q.stageByCopies(s, reads)
	}
	if err != nil {
		return err
	}
	for r, at := range placed(reads) {
		copy(r.dst, s.data[at:])
	}
	return nil
}

func (q *gpuQueue) stageByCopies(s *slot, reads []read) error {
	stream := q.gpu.download
	err := q.gpu.step(q, stream, DownloadStep, func() error {
		for r, at := range placed(reads) {
			if err := stream.Download(s.data[at:][:len(r.dst)], uint64(r.src)); err != nil {
				return err
			}
		}
		return nil
	})
	if err = cmp.Or(err, s.guard(stream), s.settle()); err != nil {
		insist(stream.Sync)
	}
	return err
}

func (g *gpu) stageByKernel(s *slot, reads []read) error {
	q, err := g.Queue(context.Background())
	if err != nil {
		return err
	}
	defer q.Close()
	for r, at := range placed(reads) {
		q.Copy(pinnedAddress(s.data[at:]), r.src, int64(len(r.dst)))
	}
	return q.Wait()
}
