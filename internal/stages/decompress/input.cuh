// Compressed bytes, and the tokens that Snappy and LZ4 cut them into.
//
// A format's read(input, at, head) returns the token at a position, given its first bytes.
// It takes any bytes at all, from a Tile or a Stream, and leaves every check to its caller.
// Its kHasPairs says whether one token can hold both a literal and a match.
#pragma once

#include "device/kernel/bytes.cuh"
#include "device/kernel/warp.cuh"
#include "stages/decompress/block.cuh"

namespace decompress {

// A literal and then a match, of which one may be empty. Each size and length is below 2^31 + 2^25,
// so their sum can wrap only if size is beyond any input.
struct Token {
  uint32_t size;        // in the input, with the literal
  uint32_t literal_at;  // from the token's start
  uint32_t literal_length;
  uint32_t match_length;
  uint32_t offset;  // how far back the match starts

  __device__ uint32_t length() const { return literal_length + match_length; }
};

// The five bytes at a position.
struct Head {
  uint32_t tag;   // the first, below arbitrary bits
  uint32_t rest;  // the other four

  // Takes them from two aligned words, starting at byte 0 to 3.
  __device__ static Head within(uint32_t low, uint32_t high, uint32_t byte) {
    return {low >> 8 * byte, __funnelshift_rc(low, high, 8 * byte + 8)};
  }
};

// So many bytes of 255 add up to more than any page holds.
constexpr uint32_t kEndless255s = (1u << 31) / 255 + 1;

// A piece of the input in shared memory, with a slice for each thread.
struct Tile {
  static constexpr uint32_t kSlice = sizeof(uint4);
  static constexpr uint32_t kSize = kThreads * kSlice;
  // A length that goes on for longer reads as endless, which leaves its token to the Stream.
  static constexpr uint32_t kMost255s = 16;

  uint4 slices[kThreads + 1];  // zeros follow the input

  // The part of a tile that holds input.
  struct Range {
    uint32_t begin, end;
  };

  // Takes as much of the input as fits. Also a barrier.
  __device__ Range load(const uint8_t* input, uint32_t size) {
    const uint32_t skew = kernel::misalignment<uint4>(input);
    const Range range = {skew, min(skew + size, kSize)};
    uint4 slice = {};
    if (threadIdx.x * kSlice < range.end) slice = kernel::align_down<uint4>(input)[threadIdx.x];
    slices[threadIdx.x] = slice;
    if (threadIdx.x == 0) slices[kThreads] = {};
    __syncthreads();
    return range;
  }

  __device__ const uint8_t* bytes() const { return reinterpret_cast<const uint8_t*>(slices); }

  __device__ uint32_t byte(uint32_t at) const { return bytes()[min(at, kSize)]; }

  // The position is below kSize.
  __device__ Head head(uint32_t at) const {
    const uint32_t* words = reinterpret_cast<const uint32_t*>(slices) + at / 4;
    return Head::within(words[0], words[1], at % 4);
  }

  __device__ uint32_t count_255s(uint32_t at) const {
#pragma unroll 1
    for (uint32_t count = 0; count <= kMost255s; count++) {
      if (byte(at + count) != 255) return count;
    }
    return kEndless255s;
  }

  // A token that relies on the end of the input is left to the Stream too.
  __device__ bool ends_at(uint32_t) const { return false; }
};

// The rest of the input in global memory, followed by zeros. Whole warps read it in step.
struct Stream {
  const uint8_t* data;
  uint32_t size;

  __device__ void skip(uint32_t count) {
    data += count;
    size -= count;
  }

  __device__ uint32_t byte(uint32_t at) const { return at < size ? data[at] : 0; }

  __device__ Head head() const {
    return {byte(0), byte(1) | byte(2) << 8 | byte(3) << 16 | byte(4) << 24};
  }

  __device__ uint32_t count_255s(uint32_t at) const {
    for (uint32_t count = 0; count < kEndless255s; count += kernel::kWarpSize) {
      const bool other = byte(at + count + kernel::lane_id()) != 255;
      const uint32_t others = __ballot_sync(kernel::kAllLanes, other);
      if (others != 0) return count + __ffs(others) - 1;
    }
    return kEndless255s;
  }

  __device__ bool ends_at(uint32_t at) const { return at == size; }
};

}  // namespace decompress
