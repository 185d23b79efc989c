//go:build linux && (amd64 || arm64) && !nogpu

package decompress

import (
	"bytes"
	"cmp"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/ebitengine/purego"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/hostcodec"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

type (
	// nvcompOptions is any codec's DecompressOpts_t, whose defaults are all zeros.
	nvcompOptions struct{ Words [8]uint64 }
	// nvcompStatus is 0 for success.
	nvcompStatus int32
)

// nvcomp is a codec's batched interface, as in nvcomp/snappy.h and nvcomp/zstd.h.
type nvcomp struct {
	tempSize func(count, largest uint64, options nvcompOptions, size *uint64, total uint64) nvcompStatus

	decompress func(srcs kernel.Ptr[kernel.Ptr[byte]], srcSizes, dstSizes, written kernel.Ptr[uint64],
		count uint64, temp kernel.Ptr[byte], tempSize uint64, dsts kernel.Ptr[kernel.Ptr[byte]],
		options nvcompOptions, statuses kernel.Ptr[nvcompStatus], stream uintptr) nvcompStatus
}

func loadNvcomp(b *testing.B, codec compress.Compression) (n nvcomp) {
	path := os.Getenv("PQGPU_NVCOMP")
	name := map[compress.Compression]string{snappyCodec: "Snappy", compress.Codecs.Zstd: "Zstd", compress.Codecs.Gzip: "Gzip"}[codec]
	if path == "" || name == "" {
		b.Skip("skipped: PQGPU_NVCOMP names no library, or the codec is not Snappy, zstd or gzip")
	}
	library, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	must(b, err)
	var getProperties func(*[2]uint32) nvcompStatus
	var versions [2]uint32 // of nvCOMP and of its CUDA runtime
	purego.RegisterLibFunc(&getProperties, library, "nvcompGetProperties")
	if status := getProperties(&versions); status != 0 || versions[0]/1000 != 5 {
		b.Fatalf("nvCOMP has version %d (status %d), and only the signatures of 5.x are known", versions[0], status)
	}
	purego.RegisterLibFunc(&n.tempSize, library, "nvcompBatched"+name+"DecompressGetTempSizeAsync")
	purego.RegisterLibFunc(&n.decompress, library, "nvcompBatched"+name+"DecompressAsync")
	return n
}

// nvcompBatch is pages on the GPU, as the arrays that nvCOMP takes.
type nvcompBatch struct {
	srcs, dsts                  kernel.Ptr[kernel.Ptr[byte]]
	srcSizes, dstSizes, written kernel.Ptr[uint64]
	statuses                    kernel.Ptr[nvcompStatus]
}

func newNvcompBatch(r *kerneltest.Rig, samples []sample) nvcompBatch {
	var srcs, dsts []kernel.Ptr[byte]
	var srcSizes, dstSizes []uint64
	for _, s := range samples {
		srcs, srcSizes = append(srcs, kerneltest.Put(r, s.src...)), append(srcSizes, uint64(len(s.src)))
		dsts, dstSizes = append(dsts, kerneltest.Alloc[byte](r, s.size)), append(dstSizes, uint64(s.size))
	}
	defer r.Finish() // nvCOMP works on another stream.
	return nvcompBatch{
		srcs: kerneltest.Put(r, srcs...), srcSizes: kerneltest.Put(r, srcSizes...),
		dsts: kerneltest.Put(r, dsts...), dstSizes: kerneltest.Put(r, dstSizes...),
		written:  kerneltest.Zeros[uint64](r, len(samples)),
		statuses: kerneltest.Put(r, slices.Repeat([]nvcompStatus{-1}, len(samples))...),
	}
}

// check demands every page's success and size, and the bytes of the first.
func (batch nvcompBatch) check(b *testing.B, r *kerneltest.Rig, codec compress.Compression, samples []sample) {
	written := kerneltest.Get(r, batch.written, len(samples))
	for i, status := range kerneltest.Get(r, batch.statuses, len(samples)) {
		if status != 0 || written[i] != uint64(samples[i].size) {
			b.Fatalf("page %d: nvCOMP's status is %d after %d of %d bytes", i, status, written[i], samples[i].size)
		}
	}
	want := make([]byte, samples[0].size)
	must(b, hostcodec.Decompress(codec, want, samples[0].src))
	if !bytes.Equal(kerneltest.Get(r, kerneltest.Get(r, batch.dsts, 1)[0], len(want)), want) {
		b.Fatal("nvCOMP wrote the wrong bytes")
	}
}

// measureNvcomp times a call and the wait for it. Like Run, it starts the largest pages first.
func measureNvcomp(b *testing.B, codec compress.Compression, samples []sample) {
	runtime.LockOSThread() // CUDA's runtime sets up each thread that calls it.
	defer runtime.UnlockOSThread()
	n, device := loadNvcomp(b, codec), kerneltest.GPU(b)
	r := kerneltest.New(b, device)
	gpu, _ := backend.CUDA(device)
	stream, err := gpu.NewStream()
	must(b, err)
	defer func() { must(b, stream.Close()) }()

	slices.SortFunc(samples, func(x, y sample) int { return cmp.Compare(y.size, x.size) })
	count, total := uint64(len(samples)), outputSize(samples)
	var tempSize uint64
	if status := n.tempSize(count, uint64(samples[0].size), nvcompOptions{}, &tempSize, uint64(total)); status != 0 {
		b.Fatalf("nvCOMP cannot size its temporary memory: status %d", status)
	}
	temp := kerneltest.Alloc[byte](r, int(tempSize))
	batch := newNvcompBatch(r, samples)
	run := func() {
		status := n.decompress(batch.srcs, batch.srcSizes, batch.dstSizes, batch.written, count,
			temp, tempSize, batch.dsts, nvcompOptions{}, batch.statuses, stream.Handle())
		if status != 0 {
			b.Fatalf("nvCOMP cannot launch: status %d", status)
		}
		must(b, stream.Sync())
	}
	run()
	b.SetBytes(int64(total))
	for b.Loop() {
		run()
	}
	batch.check(b, r, codec, samples)
}
