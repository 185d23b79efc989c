package bits

import (
	"encoding/binary"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// BlockBits is the unit that bitmaps are aligned and padded to: 64 bytes.
const BlockBits = 512

// Size returns the bytes that hold length bits.
func Size(length int64) int64 { return (length + 7) / 8 }

// PaddedSize returns Size, rounded up to a multiple of 64 bytes.
func PaddedSize(length int64) int64 { return (length + BlockBits - 1) / BlockBits * (BlockBits / 8) }

// RepackJob writes a tile of a bitmap.
//
//	Src  | Skip | Bits |
//	Dst  | Lead zeros | Bits | zeros, to the end of Words |
type RepackJob struct {
	Src   kernel.Ptr[byte] // at any alignment; only the bytes that hold Bits are read
	Dst   kernel.Ptr[uint64]
	Skip  uint32 // below 8
	Lead  uint32
	Bits  uint32
	Words uint32
}

// Repack copies bits from any offset to any other.
var Repack = kernel.Stage[RepackJob]{Kernel: "bits_repack", Threads: threads, Host: repack}

// AppendRepack appends the jobs that copy length bits. They write all of the
// PaddedSize(dstOffset+length) bytes at dst, which is aligned to 8 bytes, with
// zeros around the copy. They read no byte of src that holds none of the bits.
func AppendRepack(jobs []RepackJob, dst kernel.Ptr[byte], dstOffset int64, src kernel.Ptr[byte], srcOffset, length int64) []RepackJob {
	padded := 8 * PaddedSize(dstOffset+length)
	for at := int64(0); at < padded; at += tileBits {
		end := min(at+tileBits, padded)
		job := RepackJob{Dst: kernel.Ptr[uint64](dst).Add(at / 64), Words: uint32((end - at) / 64)}
		if from, to := max(at, dstOffset), min(end, dstOffset+length); from < to {
			first := srcOffset + from - dstOffset
			job.Src, job.Skip = src.Add(first/8), uint32(first%8)
			job.Lead, job.Bits = uint32(from-at), uint32(to-from)
		}
		jobs = append(jobs, job)
	}
	return jobs
}

func repack(job *RepackJob) {
	dst := job.Dst.Slice(int(job.Words))
	src := job.Src.Slice(int(job.Skip+job.Bits+7) / 8)
	clear(dst[:job.Lead/64])
	dst = dst[job.Lead/64:]

	bit, end := job.Skip, job.Skip+job.Bits
	if lead := job.Lead % 64; lead > 0 {
		width := min(64-lead, job.Bits)
		dst[0] = loadBits(src, bit, width) << lead
		dst, bit = dst[1:], bit+width
	}
	for shift := bit % 8; end-bit > 64; dst, bit = dst[1:], bit+64 {
		nine := src[bit/8:][:9]
		dst[0] = binary.LittleEndian.Uint64(nine)>>shift | uint64(nine[8])<<1<<(63-shift)
	}
	clear(dst)
	if bit < end {
		dst[0] = loadBits(src, bit, end-bit)
	}
}

// loadBits returns 1 to 64 bits, and reads only the bytes that hold them.
func loadBits(src []byte, bit, width uint32) uint64 {
	src, shift := src[bit/8:(bit+width+7)/8], bit%8
	word := uint64(src[0]) >> shift
	for i, b := range src[1:] {
		word |= uint64(b) << (8*uint32(i+1) - shift)
	}
	return word & (^uint64(0) >> (64 - width))
}
