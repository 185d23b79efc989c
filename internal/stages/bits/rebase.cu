// Subtracts a base from offsets: a block for each tile. See rebase.go.
#include "device/kernel/kernel.cuh"
#include "stages/bits/bits.cuh"

namespace bits {

struct RebaseJob {
  const uint8_t* src;
  uint8_t* dst;
  uint64_t base;
  uint32_t count;
  uint32_t width;
};

namespace rebasing {

template <typename T>
__device__ inline void subtract(const T* __restrict__ src, T* __restrict__ dst, uint32_t count,
                                T base) {
#pragma unroll 4
  for (uint32_t i = threadIdx.x; i < count; i += kThreads) dst[i] = src[i] - base;
}

template <typename T>
__device__ inline void tile(const RebaseJob& job) {
  subtract<T>(reinterpret_cast<const T*>(job.src), reinterpret_cast<T*>(job.dst), job.count,
              static_cast<T>(job.base));
}

}  // namespace rebasing

extern "C" __global__ void __launch_bounds__(kThreads)
    bits_rebase(const RebaseJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const RebaseJob& job) {
    if (job.width == 4) {
      rebasing::tile<uint32_t>(job);
    } else {
      rebasing::tile<uint64_t>(job);
    }
  });
}

}  // namespace bits
