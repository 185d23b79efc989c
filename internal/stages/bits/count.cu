// Counts the ones in bitmaps: a block for each tile, 16 bytes a load. See count.go.
#include "device/kernel/bytes.cuh"
#include "device/kernel/kernel.cuh"
#include "device/kernel/warp.cuh"
#include "stages/bits/bits.cuh"

namespace bits {

struct CountJob {
  const uint8_t* src;
  uint64_t* ones;
  uint32_t skip;
  uint32_t bits;
};

namespace counting {

constexpr uint32_t kVectorBits = 128;

// Returns the ones among a word's lowest `bits` bits. They may be none, or more than it has.
__device__ inline uint32_t ones_below(uint32_t word, int32_t bits) {
  return bits <= 0 ? 0 : __popc(bits < 32 ? word << (32 - bits) : word);
}

__device__ inline uint32_t ones_below(uint4 v, int32_t bits) {
  return ones_below(v.x, bits) + ones_below(v.y, bits - 32) + ones_below(v.z, bits - 64) +
         ones_below(v.w, bits - 96);
}

// Counts from the aligned vector that holds the tile's first bit. Only the first and the last
// vector need masks, so one thread sees to them, and the loop has none.
__device__ inline void tile(const CountJob& job) {
  const uint4* vectors = kernel::align_down<uint4>(job.src);
  const uint32_t start = 8 * kernel::misalignment<uint4>(job.src) + job.skip;
  const uint32_t end = start + job.bits;
  const uint32_t last = (end - 1) / kVectorBits;

  uint32_t ones = 0;  // May wrap in one thread, but the block's sum is a true count.
  if (threadIdx.x == 0) {
    ones = ones_below(vectors[last], end - last * kVectorBits) - ones_below(vectors[0], start);
  }
#pragma unroll 4
  for (uint32_t i = threadIdx.x; i < last; i += kThreads) {
    ones += ones_below(vectors[i], kVectorBits);
  }
  ones = kernel::block_sum<kThreads>(ones);
  if (threadIdx.x == 0) atomicAdd(reinterpret_cast<unsigned long long*>(job.ones), ones);
}

}  // namespace counting

extern "C" __global__ void __launch_bounds__(kThreads)
    bits_count(const CountJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const CountJob& job) { counting::tile(job); });
}

}  // namespace bits
