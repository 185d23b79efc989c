// Moves bits to another offset: a block for each tile, a thread for each word. See repack.go.
#include "device/kernel/bytes.cuh"
#include "device/kernel/kernel.cuh"
#include "stages/bits/bits.cuh"

namespace bits {

struct RepackJob {
  const uint8_t* src;
  uint64_t* dst;
  uint32_t skip;
  uint32_t lead;
  uint32_t bits;
  uint32_t words;
};

namespace repacking {

// A word is made of two aligned ones, which reach up to 64 bits beyond it on either side. Words
// that are nearer than that to an end of the input are read by bytes.
constexpr uint32_t kMarginBits = 64;

// Returns the 64 bits that start `bit` bits after p.
__device__ inline uint64_t load_word(const uint8_t* p, uint32_t bit) {
  bit += 8 * kernel::misalignment<uint64_t>(p);
  const uint64_t* words = kernel::align_down<uint64_t>(p) + bit / 64;
  const uint32_t shift = bit % 64;
  return words[0] >> shift | words[1] << 1 << (63 - shift);
}

// Returns 1 to 64 bits, and reads only the bytes that hold them.
__device__ inline uint64_t load_by_bytes(const uint8_t* p, uint32_t bit, uint32_t width) {
  p += bit / 8;
  const uint32_t shift = bit % 8;
  uint64_t word = p[0] >> shift;
  for (uint32_t i = 1; 8 * i < shift + width; i++) word |= uint64_t{p[i]} << (8 * i - shift);
  return word & ~uint64_t{0} >> (64 - width);
}

__device__ inline uint64_t edge_word(const RepackJob& job, uint32_t i) {
  const uint32_t from = max(64 * i, job.lead);
  const uint32_t to = min(64 * i + 64, job.lead + job.bits);
  if (from >= to) return 0;
  return load_by_bytes(job.src, job.skip + from - job.lead, to - from) << (from % 64);
}

__device__ inline void tile(const RepackJob& job) {
  // Words [first, last) have the margin on both sides.
  const uint32_t end = job.lead + job.bits;
  const uint32_t first = min((job.lead + kMarginBits + 63) / 64, job.words);
  const uint32_t last = max((max(end, kMarginBits) - kMarginBits) / 64, first);

#pragma unroll 4
  for (uint32_t i = first + threadIdx.x; i < last; i += kThreads) {
    job.dst[i] = load_word(job.src, job.skip + 64 * i - job.lead);
  }
  const uint32_t inner = last - first;
  for (uint32_t edge = threadIdx.x; edge < job.words - inner; edge += kThreads) {
    const uint32_t i = edge < first ? edge : edge + inner;
    job.dst[i] = edge_word(job, i);
  }
}

}  // namespace repacking

extern "C" __global__ void __launch_bounds__(kThreads)
    bits_repack(const RepackJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const RepackJob& job) { repacking::tile(job); });
}

}  // namespace bits
