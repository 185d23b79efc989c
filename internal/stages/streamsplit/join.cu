// The kernel of join.go. A block takes a page.
#include "device/kernel/bytes.cuh"
#include "device/kernel/kernel.cuh"

namespace streamsplit {

constexpr uint32_t kThreads = 512;

struct Job {
  kernel::Page* page;
  uint8_t* out;
  uint32_t width;
};

namespace join {

__device__ inline kernel::Code check_size(const kernel::Page& page, uint32_t width) {
  const uint32_t held = page.size / width;
  if (page.size % width != 0 || held > page.values) return kernel::kBadValueSize;
  return held < page.values ? kernel::kTooFewValues : kernel::kOK;
}

// Writes whole fours of values, for the widths of numbers: a thread loads a word from each stream
// and transposes them in registers. Returns how many bytes that makes.
template <uint32_t kWidth, typename Vector>
__device__ inline uint32_t transpose_fours(const kernel::Page& page, Vector* __restrict__ out) {
  constexpr uint32_t kVectors = 4 * kWidth / sizeof(Vector);
  const uint32_t fours = page.values / 4;
#pragma unroll 2
  for (uint32_t four = threadIdx.x; four < fours; four += kThreads) {
    uint32_t words[kWidth] = {};
#pragma unroll
    for (uint32_t stream = 0; stream < kWidth; stream++) {
      const uint32_t bytes = kernel::load32(page.data + stream * page.values + 4 * four);
#pragma unroll
      for (uint32_t value = 0; value < 4; value++) {
        const uint32_t at = value * kWidth + stream;
        words[at / 4] |= (bytes >> 8 * value & 0xff) << 8 * (at % 4);
      }
    }
    Vector vectors[kVectors];
    memcpy(vectors, words, sizeof words);
#pragma unroll
    for (uint32_t i = 0; i < kVectors; i++) out[four * kVectors + i] = vectors[i];
  }
  return 4 * fours * kWidth;
}

// Writes the output from byte `begin` on, for any width.
__device__ inline void gather_bytes(const kernel::Page& page, uint32_t width, uint32_t begin,
                                    uint8_t* __restrict__ out) {
#pragma unroll 8
  for (uint32_t at = begin + threadIdx.x; at < page.size; at += kThreads) {
    out[at] = page.data[at % width * page.values + at / width];
  }
}

__device__ inline void run(const Job& job) {
  const kernel::Page page = kernel::block_snapshot(job.page);
  if (page.code != kernel::kOK) return;
  if (const kernel::Code code = check_size(page, job.width); code != kernel::kOK) {
    if (threadIdx.x == 0) job.page->code = code;
    return;
  }
  uint32_t done = 0;
  if (job.width == 2) done = transpose_fours<2>(page, reinterpret_cast<uint2*>(job.out));
  if (job.width == 4) done = transpose_fours<4>(page, reinterpret_cast<uint4*>(job.out));
  if (job.width == 8) done = transpose_fours<8>(page, reinterpret_cast<uint4*>(job.out));
  gather_bytes(page, job.width, done, job.out);
}

}  // namespace join

extern "C" __global__ void __launch_bounds__(kThreads)
    streamsplit_join(const Job* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const Job& job) { join::run(job); });
}

}  // namespace streamsplit
