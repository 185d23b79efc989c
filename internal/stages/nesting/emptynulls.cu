// Verifies that null lists or strings are empty, one thread to a slot. See emptynulls.go.
#include "stages/nesting/offsets.cuh"
#include "stages/nesting/rules.cuh"

namespace nesting {

struct EmptyNullsJob {
  Offsets offsets;
  const uint32_t* validity;
  kernel::Code* status;
  uint64_t from;
  uint64_t to;
};

extern "C" __global__ void __launch_bounds__(kThreads)
    nesting_empty_nulls(const EmptyNullsJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const EmptyNullsJob& job) {
    bool broken = false;
    for (uint64_t i = job.from + threadIdx.x; i < job.to; i += kThreads) {
      const bool null = (job.validity[i / 32] >> (i % 32) & 1) == 0;
      broken |= null && get(job.offsets, i) != get(job.offsets, i + 1);
    }
    if (broken) kernel::report(job.status, kernel::kBadListOffsets);
  });
}

}  // namespace nesting
