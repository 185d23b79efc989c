// Finds the tokens among a DEFLATE block's bits. Each token's size gives the start of the next.
// Huffman codes tend to fall back into step from a wrong start, but those of packed numbers have
// nearly one length, and can take thousands of bits to. So nothing is guessed: as in chain.cuh, the
// block works out for every bit where a chain that passed through it would leave its slice, and
// then its group of slices. The true chain takes one hop for each group and one for each slice.
#pragma once

#include "stages/decompress/deflate_input.cuh"

namespace decompress {
namespace deflate {

class Chain {
 public:
  // Stands for a chain that has met the end of the block, or bits that are no token.
  static constexpr uint32_t kStopped = kLongestToken;

  // Returns how far into this thread's slice its first token starts, or kStopped. The first
  // slice starts with one. Slices from `slices` on are beyond the input. The chain may be
  // overwritten after the next barrier.
  __device__ uint32_t find_entry(const Bits& bits, const Codes& codes, uint32_t slices) {
    if (threadIdx.x < slices) find_slice_exits(bits, codes);
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < kGroups * kLongestToken; i += kThreads) {
      const uint32_t group = i % kGroups, entry = i / kGroups;
      group_exits_[entry][group] = follow(entry, group * kGroup, (group + 1) * kGroup, slices);
    }
    __syncthreads();
    const uint32_t group = threadIdx.x / kGroup;
    uint32_t at = 0;
    for (uint32_t i = 0; i < group && at != kStopped; i++) at = group_exits_[at][i];
    return follow(at, group * kGroup, threadIdx.x, slices);
  }

 private:
  static constexpr uint32_t kGroup = 16, kGroups = kThreads / kGroup;  // slices
  // Only the bits that a token can reach are kept, and in the end those that a slice can start at.
  static constexpr uint32_t kRing = 64;
  static_assert(kRing > kLongestToken && Bits::kSlice % kRing == 0);

  // A slice's exits are all in one bank.
  __device__ uint8_t& exit(uint32_t slice, uint32_t bit) {
    return exits_[bit % kRing / 4][slice][bit % 4];
  }

  // Goes backwards, so that the exit from the next token is already known.
  __device__ void find_slice_exits(const Bits& bits, const Codes& codes) {
    const uint32_t* words = &bits.words[threadIdx.x * Bits::kSlice / 32];
#pragma unroll 1
    for (int32_t word = Bits::kSlice / 32 - 1; word >= 0; word--) {
      const uint32_t low = words[word], middle = words[word + 1], high = words[word + 2];
#pragma unroll 8
      for (int32_t shift = 31; shift >= 0; shift--) {
        const Token token =
            codes.read(__funnelshift_r(low, middle, shift), __funnelshift_r(middle, high, shift));
        const uint32_t bit = 32 * word + shift, next = bit + token.size;
        const uint32_t onward = next < Bits::kSlice ? exit(threadIdx.x, next) : next - Bits::kSlice;
        exit(threadIdx.x, bit) = token.stops() ? kStopped : onward;
      }
    }
  }

  __device__ uint32_t follow(uint32_t at, uint32_t from, uint32_t to, uint32_t slices) {
    for (uint32_t slice = from; slice < to && at != kStopped; slice++) {
      at = slice < slices ? exit(slice, at) : kStopped;
    }
    return at;
  }

  uint8_t exits_[kRing / 4][kThreads][4];
  uint8_t group_exits_[kLongestToken][kGroups];
};

}  // namespace deflate
}  // namespace decompress
