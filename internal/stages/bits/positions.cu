// Lists the ones of a bitmap: a block for each tile. See positions.go.
#include "device/kernel/kernel.cuh"
#include "device/kernel/warp.cuh"
#include "stages/bits/bits.cuh"

namespace bits {

struct PositionsJob {
  const uint64_t* src;
  int64_t* dst;
  int64_t first;
  uint32_t bits;
};

// A thread counts a word, and then threads take neighbouring bits, so that their stores coalesce.
extern "C" __global__ void __launch_bounds__(kThreads)
    bits_positions(const PositionsJob* jobs, uint32_t count) {
  __shared__ uint64_t words[kThreads];
  __shared__ uint32_t before[kThreads];
  kernel::block_per_job(jobs, count, [&](const PositionsJob& job) {
    uint64_t own = 0;
    if (64 * threadIdx.x < job.bits) own = job.src ? job.src[threadIdx.x] : ~uint64_t{0};
    words[threadIdx.x] = own;
    before[threadIdx.x] = kernel::block_scan<kThreads, uint32_t>(__popcll(own)).before;
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < job.bits; i += kThreads) {
      const uint64_t word = words[i / 64], bit = uint64_t{1} << (i % 64);
      if (word & bit) job.dst[before[i / 64] + __popcll(word & (bit - 1))] = job.first + i;
    }
  });
}

}  // namespace bits
