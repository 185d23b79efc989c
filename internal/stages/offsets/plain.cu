// The kernel of plain.go. A warp takes a page, and walks one tile while the next one arrives.
#include <cuda_pipeline.h>

#include "device/kernel/bytes.cuh"
#include "device/kernel/kernel.cuh"
#include "stages/offsets/tile.cuh"

namespace offsets {

constexpr uint32_t kThreads = 128;
constexpr uint32_t kJobsPerBlock = kThreads / kernel::kWarpSize;

struct Job {
  kernel::Page* page;
  uint32_t* offsets;
};

namespace plain {

using kernel::kWarpSize;
using kernel::lane_id;

constexpr uint32_t kVectorSize = sizeof(uint4);
constexpr uint32_t kRowSize = kWarpSize * kVectorSize;

struct alignas(kVectorSize) Buffer {
  uint32_t words[tile::kWords];
};

// A page, widened to start at an aligned address.
struct Source {
  const uint8_t* data;
  uint32_t size;

  // Starts to copy the tile at `base`. What lies past the page's end keeps its old contents.
  __device__ void fetch(Buffer& buffer, uint32_t base) const {
    const auto copy = [&](uint32_t bytes) {
      const uint32_t first = lane_id() * kVectorSize;
      uint8_t* to = reinterpret_cast<uint8_t*>(buffer.words) + first;
      const uint8_t* from = data + base + first;
#pragma unroll
      for (uint32_t row = 0; row < sizeof buffer; row += kRowSize) {
        if (row + first < bytes) __pipeline_memcpy_async(to + row, from + row, kVectorSize);
      }
    };
    if (base + sizeof buffer <= size) {
      copy(sizeof buffer);  // with a constant, which spares most rows their test
    } else if (base < size) {
      copy(size - base);
    }
    __pipeline_commit();
  }
};

// Chooses how to walk each tile, from how the tiles before it went.
class Walker {
 public:
  __device__ void walk(const tile::Tile& tile, tile::Chain& chain) {
    const uint32_t before = chain.count;
    if (pause_ > 0) {
      pause_--;
    } else if (!tile::walk_together(tile, chain)) {
      pause_ = kPause;
    }
    tile::walk_alone(tile, chain);  // whatever is left
    if (chain.count - before < kFewLinks) pause_ = max(pause_, 1u);
  }

 private:
  // Guessing costs about as much as following this many links.
  static constexpr uint32_t kFewLinks = 16;
  // Enough tiles to make the cost of an attempt that failed small beside theirs.
  static constexpr uint32_t kPause = 32;

  uint32_t pause_ = 0;  // tiles until the next guess
};

// Records the links that start inside a page, up to its number of values. Returns how many.
__device__ inline uint32_t follow_chain(const kernel::Page& page, uint32_t* offsets,
                                        Buffer (&buffers)[2]) {
  const uint32_t skew = kernel::misalignment<uint4>(page.data);
  const Source source = {page.data - skew, page.size + skew};
  tile::Chain chain = {offsets + 1, page.values, 0, skew, 0};
  Walker walker;
  uint32_t base = 0;  // of the tile that chain.next counts from
  const auto unfinished = [&] {
    return chain.count < page.values && chain.next < source.size - base;
  };
  // Each round starts afresh at the next link, which skips the tiles inside a long string.
  while (unfinished()) {
    base += chain.next - chain.next % kVectorSize;
    chain.next %= kVectorSize;
    source.fetch(buffers[0], base);
    for (uint32_t side = 0;; side ^= 1) {
      source.fetch(buffers[side ^ 1], base + tile::kSize);
      __pipeline_wait_prior(1);
      __syncwarp();
      chain.origin = base - skew;
      walker.walk({buffers[side].words, min(tile::kSize, source.size - base)}, chain);
      __syncwarp();
      if (!unfinished() || chain.next >= 2 * tile::kSize) break;
      base += tile::kSize;
      chain.next -= tile::kSize;
    }
    __pipeline_wait_prior(0);
    __syncwarp();
  }
  return min(chain.count, page.values);
}

// Checks a chain by its last link: each of the others ends where one starts, inside the page.
__device__ inline kernel::Code check(const kernel::Page& page, const uint32_t* offsets,
                                     uint32_t links) {
  if (links > 0) {
    const uint32_t at = offsets[links - 1] + kPrefixSize * (links - 1);
    const uint32_t left = page.size - at;
    if (left < kPrefixSize) return kernel::kTruncatedPrefix;
    const uint32_t length = kernel::load32(page.data + at);
    if (length > INT32_MAX) return kernel::kNegativeLength;
    if (length > left - kPrefixSize) return kernel::kLengthPastEnd;
  }
  return links < page.values ? kernel::kTooFewValues : kernel::kOK;
}

__device__ inline void measure(const Job& job, Buffer (&buffers)[2]) {
  const kernel::Page page = *job.page;
  if (page.code != kernel::kOK) return;
  const uint32_t links = follow_chain(page, job.offsets, buffers);
  __syncwarp();
  if (lane_id() == 0) {
    job.offsets[0] = 0;
    job.page->code = check(page, job.offsets, links);
    job.page->bytes = job.offsets[links];
  }
}

}  // namespace plain

extern "C" __global__ void __launch_bounds__(kThreads)
    offsets_plain(const Job* jobs, uint32_t count) {
  __shared__ plain::Buffer buffers[kJobsPerBlock][2];
  const uint32_t warp = kernel::warp_id();
  for (uint32_t i = blockIdx.x * kJobsPerBlock + warp; i < count; i += gridDim.x * kJobsPerBlock) {
    const Job job = jobs[i];
    plain::measure(job, buffers[warp]);
  }
}

}  // namespace offsets
