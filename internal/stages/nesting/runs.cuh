// Goes through a page's levels by runs of equal ones. Long lists and columns with few nulls have
// far fewer runs than levels.
#pragma once

#include "stages/nesting/rules.cuh"

namespace nesting {

struct Run {
  uint32_t first, count;  // levels
  uint32_t rep, def;
};

// The runs among one thread's neighbouring levels.
class Runs {
 public:
  static constexpr uint32_t kLevels = 32;
  static constexpr uint32_t kWordLevels = sizeof(uint64_t);

  // Loads the levels from `first`, a multiple of kWordLevels, and keeps those in [from, to).
  __device__ Runs(const Levels& levels, uint32_t first, uint32_t from, uint32_t to)
      : first_(first),
        end_(min(to - min(first, to), kLevels)),
        reps_(levels.rep, first, end_, 0),
        defs_(levels.def, first, end_, levels.max_def) {
    const uint32_t begin = max(first, from) - first;
    if (begin >= end_) return;
    starts_ = 1u << begin;
#pragma unroll
    for (uint32_t i = 0; i < kWords; i++) {
      starts_ |= nonzero_bytes(reps_.changes(i) | defs_.changes(i)) << (i * kWordLevels);
    }
    starts_ &= ~0u << begin & ~0u >> (kLevels - end_);
  }

  // Calls visit(run) for each, in order.
  template <typename Visit>
  __device__ __forceinline__ void each(Visit visit) const {
    for (uint32_t rest = starts_; rest != 0;) {
      const uint32_t start = __ffs(rest) - 1;
      rest &= rest - 1;
      const uint32_t end = rest != 0 ? __ffs(rest) - 1 : end_;
      visit(Run{first_ + start, end - start, reps_[start], defs_[start]});
    }
  }

 private:
  static constexpr uint32_t kWords = kLevels / kWordLevels;
  static constexpr uint64_t kEachByte = 0x0101010101010101;

  // Levels of one kind, in registers.
  class Words {
   public:
    // Without data, all have one level.
    __device__ Words(const uint8_t* data, uint32_t first, uint32_t count, uint32_t level) {
#pragma unroll
      for (uint32_t i = 0; i < kWords; i++) {
        const bool stored = data && i * kWordLevels < count;
        words_[i] = stored ? reinterpret_cast<const uint64_t*>(data + first)[i] : level * kEachByte;
      }
    }

    // An index that is known only at run time would move the words to local memory.
    __device__ uint32_t operator[](uint32_t i) const {
      const uint64_t a = words_[0], b = words_[1], c = words_[2], d = words_[3];
      const uint64_t word = i < 16 ? (i < 8 ? a : b) : (i < 24 ? c : d);
      return static_cast<uint8_t>(word >> (i % kWordLevels * 8));
    }

    // Returns a word whose bytes are 0 where a level equals the one before it.
    __device__ uint64_t changes(uint32_t i) const {
      return words_[i] ^ (words_[i] << 8 | (i > 0 ? words_[i - 1] >> 56 : 0));
    }

   private:
    uint64_t words_[kWords];
  };

  // Returns a bit for each byte. The product moves the top bit of each to the top byte.
  __device__ static uint32_t nonzero_bytes(uint64_t word) {
    constexpr uint64_t kLowBits = 0x7f * kEachByte;
    return ((word | ((word & kLowBits) + kLowBits)) & ~kLowBits) * 0x0002040810204081 >> 56;
  }

  uint32_t first_, end_;  // The end counts from the first.
  Words reps_, defs_;
  uint32_t starts_ = 0;  // a bit for each level that starts a run
};

// Calls visit(runs) in all threads together, until the block has seen levels [from, to).
template <typename Visit>
__device__ __forceinline__ void each_tile(const Levels& levels, uint32_t from, uint32_t to,
                                          Visit visit) {
  constexpr uint32_t kTile = kThreads * Runs::kLevels;
  for (uint32_t tile = from - from % Runs::kWordLevels; tile < to; tile += kTile) {
    visit(Runs(levels, tile + threadIdx.x * Runs::kLevels, from, to));
  }
}

}  // namespace nesting
