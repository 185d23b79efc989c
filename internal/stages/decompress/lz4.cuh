// LZ4's block format: https://github.com/lz4/lz4/blob/dev/doc/lz4_Block_format.md
#pragma once

#include "stages/decompress/input.cuh"

namespace decompress {

struct Lz4 {
  static constexpr bool kHasPairs = true;

  // A block has no preamble.
  __device__ static bool open(Stream&, uint32_t) { return true; }

  // A token is one sequence:
  //
  //   llllmmmm | more of l | l literal bytes | offset: 2 bytes | more of m
  //
  // The match has m+4 bytes. The last sequence stops after its literal. As in pierrec/lz4, its m
  // must then be 0, and a block may instead end with a match.
  template <typename Input>
  __device__ static Token read(const Input& input, uint32_t at, Head head) {
    const uint32_t l = head.tag >> 4 & 15, m = head.tag & 15;
    Token token = {};
    uint32_t next = at + 1;
    token.literal_length = extend(input, next, l);
    token.literal_at = next - at;
    next += token.literal_length;
    if (m != 0 || !input.ends_at(next)) {
      token.offset = input.byte(next) | input.byte(next + 1) << 8;
      next += 2;
      token.match_length = extend(input, next, m) + 4;
    }
    token.size = next - at;
    return token;
  }

 private:
  // A length of 15 goes on in the next bytes, up to the first that is not 255.
  template <typename Input>
  __device__ static uint32_t extend(const Input& input, uint32_t& next, uint32_t length) {
    if (length < 15) return length;
    const uint32_t count = input.count_255s(next);
    next += count + 1;
    return length + 255 * count + input.byte(next - 1);
  }
};

}  // namespace decompress
