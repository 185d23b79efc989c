// Levels, and the slots that they make. See rules.go.
#pragma once

#include "device/kernel/kernel.cuh"
#include "device/kernel/warp.cuh"

namespace nesting {

constexpr uint32_t kThreads = 512;

struct Levels {
  const uint8_t* rep;
  const uint8_t* def;
  uint32_t max_def;
};

struct alignas(8) Rule {
  uint32_t slots;
  uint32_t depth;
};

__device__ inline uint32_t slots(Rule rule, uint32_t rep) {
  return rep > rule.depth ? 0 : rule.slots;
}

// A thread takes 8 neighbouring levels in one load, so a block needs one scan for every 4,096.
class Octet {
 public:
  static constexpr uint32_t kSize = 8;

  // Loads the levels from `first`, a multiple of kSize, and keeps those in [from, to).
  __device__ Octet(const Levels& levels, uint32_t first, uint32_t from, uint32_t to)
      : first_(first), from_(from), to_(to), defs_(levels.max_def * uint64_t{0x0101010101010101}) {
    if (first >= to) return;
    if (levels.rep) reps_ = *reinterpret_cast<const uint64_t*>(levels.rep + first);
    if (levels.def) defs_ = *reinterpret_cast<const uint64_t*>(levels.def + first);
  }

  // Calls visit(index, rep, def) for each level, in order.
  template <typename Visit>
  __device__ __forceinline__ void each(Visit visit) const {
#pragma unroll
    for (uint32_t i = 0; i < kSize; i++) {
      if (first_ + i >= from_ && first_ + i < to_) {
        visit(first_ + i, static_cast<uint8_t>(reps_ >> (8 * i)),
              static_cast<uint8_t>(defs_ >> (8 * i)));
      }
    }
  }

 private:
  uint32_t first_, from_, to_;
  uint64_t defs_, reps_ = 0;
};

// Calls visit(octet) in all threads together, until the block has seen levels [from, to).
template <typename Visit>
__device__ __forceinline__ void each_octet(const Levels& levels, uint32_t from, uint32_t to,
                                           Visit visit) {
  for (uint32_t tile = from - from % Octet::kSize; tile < to; tile += kThreads * Octet::kSize) {
    visit(Octet(levels, tile + threadIdx.x * Octet::kSize, from, to));
  }
}

}  // namespace nesting
