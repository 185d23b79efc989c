// Sums the stored bytes of pages, a block to each part. See checksum.go.
#include "device/kernel/kernel.cuh"
#include "stages/checksum/crc32.cuh"

namespace checksum {

struct Job {
  kernel::Page* page;
  const uint8_t* data;
  uint32_t size;
  uint32_t after;
};

extern "C" __global__ void __launch_bounds__(kThreads)
    checksum_sum(const Job* jobs, uint32_t count) {
  __shared__ Crc32 crc32;
  kernel::block_per_job(jobs, count, [&](const Job& job) {
    const uint32_t crc = crc32.of(job.data, job.size);
    if (threadIdx.x == 0) atomicXor(&job.page->checksum, followed_by(crc, job.after));
  });
}

}  // namespace checksum
