// Lets a warp follow the chain of lengths through a page, or through a segment of one. It walks one
// tile while the next one arrives.
#pragma once

#include <cuda_pipeline.h>

#include "device/kernel/bytes.cuh"
#include "device/kernel/kernel.cuh"
#include "stages/offsets/tile.cuh"

namespace offsets {

constexpr uint32_t kThreads = 128;
constexpr uint32_t kJobsPerBlock = kThreads / kernel::kWarpSize;

struct Segment {
  uint32_t entry;
  uint32_t exit;
  uint32_t count;
  uint32_t first;
};

struct Job {
  kernel::Page* page;
  uint32_t* offsets;
  Segment* segments;
  uint32_t segment_count;
  uint32_t segment_size;
};

namespace chain {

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
  uint32_t skew;  // the bytes that were added

  __device__ static Source of(const kernel::Page& page) {
    const uint32_t skew = kernel::misalignment<uint4>(page.data);
    return {page.data - skew, page.size + skew, skew};
  }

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

// Follows the links that start in bytes [entry, end) of a page, the first of which has the number
// `first`. It stops soon after the page's number of values. Unless offsets is null, it records
// them.
__device__ inline Segment follow(const kernel::Page& page, uint32_t entry, uint32_t end,
                                 uint32_t first, uint32_t* offsets, Buffer (&buffers)[2]) {
  const Source source = Source::of(page);
  const uint32_t stop = end + source.skew;
  tile::Chain chain = {offsets ? offsets + 1 : nullptr, offsets ? page.values : 0, first,
                       entry + source.skew, 0};
  Walker walker;
  uint32_t base = 0;  // of the tile that chain.next counts from
  const auto unfinished = [&] { return chain.count < page.values && chain.next < stop - base; };
  // Each pass starts afresh at the next link, which skips the tiles inside a long string.
  while (unfinished()) {
    base += chain.next - chain.next % kVectorSize;
    chain.next %= kVectorSize;
    source.fetch(buffers[0], base);
    for (uint32_t side = 0;; side ^= 1) {
      source.fetch(buffers[side ^ 1], base + tile::kSize);
      __pipeline_wait_prior(1);
      __syncwarp();
      chain.origin = base - source.skew;
      walker.walk({buffers[side].words, min(tile::kSize, stop - base)}, chain);
      __syncwarp();
      if (!unfinished() || chain.next >= 2 * tile::kSize) break;
      base += tile::kSize;
      chain.next -= tile::kSize;
    }
    __pipeline_wait_prior(0);
    __syncwarp();
  }
  // An exit past the page's end becomes the end, so that it cannot wrap.
  return {entry, base + min(chain.next, source.size - base) - source.skew, chain.count - first,
          first};
}

// Gives each job to one warp, with two buffers of its own.
template <typename AnyJob, typename Work>
__device__ __forceinline__ void warp_per_job(const AnyJob* jobs, uint32_t count, Work work) {
  __shared__ Buffer buffers[kJobsPerBlock][2];
  const uint32_t warp = kernel::warp_id();
  for (uint32_t i = blockIdx.x * kJobsPerBlock + warp; i < count; i += gridDim.x * kJobsPerBlock) {
    const AnyJob job = jobs[i];
    work(job, buffers[warp]);
  }
}

}  // namespace chain
}  // namespace offsets
