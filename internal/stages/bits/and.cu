// Intersects bitmaps: a block for each tile. See and.go.
#include "device/kernel/kernel.cuh"
#include "stages/bits/bits.cuh"

namespace bits {

struct AndJob {
  const uint64_t* a;
  const uint64_t* b;
  uint64_t* dst;
  uint32_t words;
};

extern "C" __global__ void __launch_bounds__(kThreads)
    bits_and(const AndJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const AndJob& job) {
    for (uint32_t i = threadIdx.x; i < job.words; i += kThreads) job.dst[i] = job.a[i] & job.b[i];
  });
}

}  // namespace bits
