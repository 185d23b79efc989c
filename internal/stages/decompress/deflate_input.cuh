// DEFLATE's bits, and the tokens that a block's codes cut them into (RFC 1951, 3.2.5).
#pragma once

#include "device/kernel/bytes.cuh"
#include "stages/decompress/huffman.cuh"

namespace decompress {
namespace deflate {

constexpr uint32_t kLiteralSymbols = 288, kDistanceSymbols = 32;
constexpr uint32_t kLongestToken = 48;  // bits

// Some of the input in shared memory, from any bit on, with a slice for each thread.
struct Bits {
  static constexpr uint32_t kSlice = 128;
  static constexpr uint32_t kSize = kThreads * kSlice;
  static constexpr uint32_t kWords = kSize / 32 + 4;  // A token may go on after the last slice.

  alignas(16) uint32_t words[kWords];

  // What follows the input is arbitrary. Also a barrier.
  __device__ void load(const uint8_t* input, uint32_t size, uint64_t bit) {
    const uint32_t skew = kernel::misalignment<uint32_t>(input);
    const uint32_t* aligned = kernel::align_down<uint32_t>(input);
    bit += 8 * skew;
    const auto word = [&](uint64_t i) { return 4 * i < skew + size ? aligned[i] : 0; };
    for (uint32_t i = threadIdx.x; i < kWords; i += kThreads) {
      words[i] = __funnelshift_r(word(bit / 32 + i), word(bit / 32 + i + 1), bit % 32);
    }
    __syncthreads();
  }

  // Returns the 32 bits from a position on, which is below kSize + 64.
  __device__ uint32_t peek(uint32_t at) const {
    return __funnelshift_r(words[at / 32], words[at / 32 + 1], at % 32);
  }
};

// A literal, a match, the end of a block, or bits that are none of those.
struct Token {
  uint32_t size;  // in bits
  uint32_t symbol;
  uint32_t length;
  uint32_t distance;  // 0 unless it is a match

  __device__ bool is_literal() const { return symbol < Symbol::kEnd; }
  __device__ bool stops() const { return !is_literal() && distance == 0; }
};

struct Codes {
  Code<11, kLiteralSymbols> literals;
  Code<8, kDistanceSymbols> distances;

  // Returns the token that 64 bits start with.
  __device__ __forceinline__ Token read(uint32_t low, uint32_t high) const {
    constexpr uint32_t kLastDistance = 29;
    const Symbol first = literals.read(low);
    Token token = {first.bits() + first.extra(), first.value(), 1, 0};
    if (token.symbol <= Symbol::kEnd || token.symbol > Symbol::kLongestMatch) return token;

    const uint32_t rest = __funnelshift_r(low, high, token.size);
    const Symbol second = distances.read(rest);
    if (second.value() > kLastDistance) return token;
    const uint32_t extra = max(second.value() / 2, 1u) - 1, step = token.symbol - 257;
    token.size += second.bits() + extra;
    token.length = token.symbol == Symbol::kLongestMatch
                       ? 258
                       : 3 + ((step < 4 ? step : 4 + step % 4) << first.extra()) +
                             (low >> first.bits() & ~(~0u << first.extra()));
    token.distance = 1 + ((second.value() < 2 ? second.value() : 2 + second.value() % 2) << extra) +
                     (rest >> second.bits() & ~(~0u << extra));
    return token;
  }

  __device__ Token read(const Bits& bits, uint32_t at) const {
    return read(bits.peek(at), bits.peek(at + 32));
  }
};

}  // namespace deflate
}  // namespace decompress
