// Repeat offsets (RFC 8878, 3.1.1.5), in a form that needs no earlier sequence.
//
// An offset is either known, and below 2^31, or stands for one of the three offsets that were
// recent at some earlier point, less a small amount:
//
//   | 1 | which: 2 bits | the amount, inverted: 29 bits |
//
// Subtracting is then the same for both kinds. What a run of sequences does to the recent offsets
// is three such values, and runs can be joined in any grouping.
#pragma once

#include "device/kernel/warp.cuh"

namespace zstd {

struct Repeats {
  uint32_t first, second, third;

  __device__ static Repeats of_new_frame() { return {1, 4, 8}; }
  __device__ static Repeats unchanged() { return {earlier(0), earlier(1), earlier(2)}; }

  // Returns what one sequence does. Its own offset is `first`.
  __device__ static Repeats of(uint32_t offset_value, bool has_literals) {
    if (offset_value > 3) return {offset_value - 3, earlier(0), earlier(1)};
    const uint32_t which = offset_value - has_literals;
    return {which == 3 ? earlier(0) - 1 : earlier(which), earlier(which == 0 ? 1 : 0),
            earlier(which <= 1 ? 2 : 1)};
  }

  // Returns the value of an offset that refers to these. As on the CPU, it stops at 1.
  __device__ uint32_t resolve(uint32_t offset) const {
    const uint32_t recent = offset <= earlier(0) ? first : offset <= earlier(1) ? second : third;
    const uint32_t amount = ~offset & kAmount;
    return offset < kUnknown ? offset : max(recent, amount + 1) - amount;
  }

  __device__ Repeats then(const Repeats& next) const {
    return {resolve(next.first), resolve(next.second), resolve(next.third)};
  }

  __device__ Repeats from_lane(uint32_t lane) const {
    return {__shfl_sync(kernel::kAllLanes, first, lane),
            __shfl_sync(kernel::kAllLanes, second, lane),
            __shfl_sync(kernel::kAllLanes, third, lane)};
  }

  // Joins the lanes up to and with this one.
  __device__ Repeats scan() const {
    Repeats joined = *this;
#pragma unroll
    for (uint32_t distance = 1; distance < kernel::kWarpSize; distance *= 2) {
      const Repeats below = joined.from_lane((kernel::lane_id() - distance) % kernel::kWarpSize);
      if (kernel::lane_id() >= distance) joined = below.then(joined);
    }
    return joined;
  }

 private:
  static constexpr uint32_t kUnknown = 1u << 31;
  static constexpr uint32_t kAmount = (1u << 29) - 1;

  __device__ static uint32_t earlier(uint32_t which) { return kUnknown | which << 29 | kAmount; }
};

}  // namespace zstd
