// Decompresses Snappy and LZ4 pages, one to a block. See decompress.go.
#include "stages/decompress/decoder.cuh"
#include "stages/decompress/job.cuh"
#include "stages/decompress/lz4.cuh"
#include "stages/decompress/snappy.cuh"

namespace decompress {
namespace whole {

template <typename Format>
__device__ __forceinline__ void decode(const Job& job) {
  __shared__ tokens::Shared shared;
  Stream input = {job.src, job.src_size};
  const bool valid = (input.size == 0 || Format::open(input, job.dst_size)) &&
                     tokens::Decoder<Format>(shared, input, job.dst, job.dst_size).run();
  if (!valid && threadIdx.x == 0) job.page->code = kernel::kBadCompression;
}

}  // namespace whole

// Two blocks share a multiprocessor, so that one works while the other waits at a barrier.
extern "C" __global__ void __launch_bounds__(kThreads, 2)
    decompress_snappy(const Job* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const Job& job) {
    if (job.scratch == nullptr || !job.progress()->decoded) whole::decode<Snappy>(job);
  });
}

extern "C" __global__ void __launch_bounds__(kThreads, 2)
    decompress_lz4(const Job* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const Job& job) { whole::decode<Lz4>(job); });
}

}  // namespace decompress
