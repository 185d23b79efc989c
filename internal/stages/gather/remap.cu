// Rewrites dictionary indices through a table, one thread to each. See remap.go.
#include "stages/gather/source.cuh"

namespace gather {

struct RemapJob {
  const uint8_t* indices;
  uint8_t* out;
  const uint32_t* table;
  uint64_t from;
  uint64_t to;
  uint32_t entries;
  uint32_t width;
};

template <typename Index>
__device__ void remap_as(const RemapJob& job) {
  for (uint64_t i = job.from + threadIdx.x; i < job.to; i += kThreads) {
    const Index index = reinterpret_cast<const Index*>(job.indices)[i];
    reinterpret_cast<Index*>(job.out)[i] = index < job.entries ? job.table[index] : index;
  }
}

extern "C" __global__ void __launch_bounds__(kThreads)
    gather_remap(const RemapJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const RemapJob& job) {
    switch (job.width) {
      case 1:
        return remap_as<uint8_t>(job);
      case 2:
        return remap_as<uint16_t>(job);
      case 4:
        return remap_as<uint32_t>(job);
      default:
        return remap_as<uint64_t>(job);
    }
  });
}

}  // namespace gather
