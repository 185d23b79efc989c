// Snappy's block format: https://github.com/google/snappy/blob/main/format_description.txt
#pragma once

#include "stages/decompress/input.cuh"

namespace decompress {

struct Snappy {
  static constexpr bool kHasPairs = false;

  // Consumes the preamble (section 1) and reports whether it states this length. Like Go's
  // binary.Uvarint, it takes a number that is padded with zeros to as many as ten bytes.
  __device__ static bool open(Stream& input, uint32_t length) {
    for (uint32_t at = 0; at < min(input.size, 10u); at++) {
      const uint32_t byte = input.byte(at);
      if (byte % 128 != length % 128) return false;
      length /= 128;
      if (byte < 128) {
        input.skip(at + 1);
        return length == 0;
      }
    }
    return false;
  }

  // Section 2. The low two bits of the tag give the kind of element:
  //
  //   nnnnnn00  literal of n+1 bytes; from 60 on, the next n-59 bytes hold the real n
  //   ooonnn01  match of n+4 bytes; the next byte holds the low bits of the offset
  //   nnnnnn10  match of n+1 bytes; the next 2 bytes hold the offset
  //   nnnnnn11  match of n+1 bytes; the next 4 bytes hold the offset
  template <typename Input>
  __device__ static Token read(const Input&, uint32_t, Head head) {
    const uint32_t kind = head.tag & 3, n = head.tag >> 2 & 63;
    // Lanes meet all kinds at once, so a byte of a word answers for each, without a branch: the
    // sizes are n+2, 2, 3 and 5, and the lengths n+1, n%8+4, n+1 and n+1.
    uint32_t size = by_kind(kind, 0x05030202 + n);
    uint32_t length = by_kind(kind, 0x01010401 + 0x01010001 * n + 0x100 * (n % 8));
    const uint32_t offset = low_bytes(head.rest, size - 1) | (kind == 1 ? n / 8 << 8 : 0);
    if ((head.tag & 0xf3) == 0xf0) {
      const uint32_t width = n - 59;
      length = min(low_bytes(head.rest, width), 1u << 31) + 1;
      size = 1 + width + length;
    }
    return {size, size - length, kind == 0 ? length : 0, kind == 0 ? 0 : length, offset};
  }

 private:
  // Picks one of four bytes, the lowest for a literal.
  __device__ static uint32_t by_kind(uint32_t kind, uint32_t bytes) {
    return __byte_perm(bytes, 0, 0x4440 | kind);
  }

  // Keeps at most four.
  __device__ static uint32_t low_bytes(uint32_t word, uint32_t count) {
    return word & __funnelshift_lc(~0u, 0, 8 * count);
  }
};

}  // namespace decompress
