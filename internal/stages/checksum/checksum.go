// Package checksum verifies the CRC-32 that a page's header has of its stored bytes.
//
// A CRC is linear: that of a page is the exclusive or of its parts', each multiplied by x to the
// power of the bits that follow it. So a GPU sums the parts of a page side by side.
package checksum

import (
	"hash/crc32"
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

const (
	threads    = 512
	partSize   = 128 << 10
	polynomial = crc32.IEEE
)

// Job takes the CRC of one part of a page out of Page.Checksum. If that started as the
// header's, it is 0 after all the parts of a sound page. The rest of Page is left alone.
type Job struct {
	Page  kernel.Ptr[kernel.Page]
	Data  kernel.Ptr[byte] // at any alignment
	Size  uint32           // below 2^31
	After uint32           // the page's bytes that follow the part
}

// Sum is the stage.
var Sum = kernel.Stage[Job]{Kernel: "checksum_sum", Threads: threads, Host: sum}

// Append appends the jobs for all of a page's stored bytes.
func Append(jobs []Job, q backend.Queue, page kernel.Ptr[kernel.Page], data kernel.Ptr[byte], size uint32) []Job {
	parts, each := backend.Split(q, int64(size), partSize, partSize)
	if parts == 0 {
		each = size
	}
	for at := uint32(0); at < size; at += each {
		n := min(each, size-at)
		jobs = append(jobs, Job{Page: page, Data: data.Add(int64(at)), Size: n, After: size - at - n})
	}
	return jobs
}

func sum(job *Job) {
	crc := followedBy(crc32.ChecksumIEEE(job.Data.Slice(int(job.Size))), job.After)
	for word := &job.Page.Get().Checksum; ; {
		if old := atomic.LoadUint32(word); atomic.CompareAndSwapUint32(word, old, old^crc) {
			return
		}
	}
}

// followedBy returns what the CRC of some bytes adds to that of a text in which others follow them.
func followedBy(crc, bytes uint32) uint32 {
	for factor := uint32(1 << 23); bytes != 0; bytes, factor = bytes/2, multiply(factor, factor) {
		if bytes%2 == 1 {
			crc = multiply(crc, factor)
		}
	}
	return crc
}

// multiply takes polynomials whose constant term is the top bit.
func multiply(a, b uint32) (product uint32) {
	for ; a != 0; a, b = a<<1, b>>1^b&1*polynomial {
		product ^= a >> 31 * b
	}
	return product
}
