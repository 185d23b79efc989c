// A canonical Huffman code of DEFLATE (RFC 1951, 3.2.2), as a table in shared memory.
#pragma once

#include "stages/decompress/block.cuh"

namespace decompress {
namespace deflate {

constexpr uint32_t kLongestCode = 15;

// A symbol, the bits of its code, and for a length's symbol the bits that follow that.
struct Symbol {
  static constexpr uint32_t kNone = 511;  // stands for bits that are no code
  static constexpr uint32_t kEnd = 256, kLongestMatch = 285;

  uint16_t packed;

  __device__ static Symbol of(uint32_t value, uint32_t bits) {
    const uint32_t extra = value >= 265 && value < kLongestMatch ? (value - 261) / 4 : 0;
    return {static_cast<uint16_t>(extra << 13 | value << 4 | bits)};
  }
  __device__ uint32_t bits() const { return packed & 15; }
  __device__ uint32_t value() const { return packed >> 4 & 511; }
  __device__ uint32_t extra() const { return packed >> 13; }
};

// Codes of up to kBits are looked up at once. Longer ones are compared with each length's last.
template <uint32_t kBits, uint32_t kSymbols>
class Code {
 public:
  // Takes each symbol's length, which a barrier must have published. Reports whether the code is
  // complete, or empty, or a single one of one bit. Also a barrier.
  __device__ bool build(const uint8_t* lengths, uint32_t count) {
    static_assert(kSymbols + kLongestCode < kThreads);
    const auto equal = [&](uint32_t length, uint32_t before) {
      uint32_t n = 0;
      for (uint32_t i = 0; i < before; i++) n += lengths[i] == length;
      return n;
    };
    const uint32_t own = threadIdx.x < count ? lengths[threadIdx.x] : 0;
    const uint32_t counted = kThreads - threadIdx.x;
    const uint32_t rank = own ? equal(own, threadIdx.x) : 0;
    if (counted <= kLongestCode) counts_[counted] = equal(counted, count);
    __syncthreads();

    uint32_t code = 0, symbols = 0;  // the next code, with zeros after it up to the longest length
    for (uint32_t length = 1; length <= kLongestCode; length++) {
      const uint32_t shift = kLongestCode - length;
      if (length == own) sorted_[symbols + rank] = threadIdx.x;
      if (length == counted) firsts_[length] = symbols - (code >> shift);
      code += counts_[length] << shift;
      symbols += counts_[length];
      if (length == counted) ends_[length] = code;
    }
    const bool valid =
        code == 1u << kLongestCode || symbols == 0 || (symbols == 1 && counts_[1] == 1);
    __syncthreads();
    for (uint32_t i = threadIdx.x; valid && i < 1u << kBits; i += kThreads) {
      table_[i] = compare(i, 1, kBits);
    }
    __syncthreads();
    return valid;
  }

  // Returns the symbol that some bits start with, of which there are at least kLongestCode.
  __device__ __forceinline__ Symbol read(uint32_t bits) const {
    const Symbol symbol = table_[bits % (1u << kBits)];
    return symbol.packed != 0 ? symbol : read_long(bits);
  }

 private:
  __device__ __noinline__ Symbol read_long(uint32_t bits) const {
    const Symbol symbol = compare(bits, kBits + 1, kLongestCode);
    return symbol.packed != 0 ? symbol : Symbol::of(Symbol::kNone, 1);
  }

  // Returns zeros unless the bits start with a code of one of some lengths.
  __device__ Symbol compare(uint32_t bits, uint32_t shortest, uint32_t longest) const {
    const uint32_t code = __brev(bits) >> (32 - kLongestCode);
#pragma unroll 1
    for (uint32_t length = shortest; length <= longest; length++) {
      if (code < ends_[length]) {
        return Symbol::of(sorted_[firsts_[length] + (code >> (kLongestCode - length))], length);
      }
    }
    return {};
  }

  Symbol table_[1 << kBits];
  uint16_t sorted_[kSymbols];  // by their codes
  // By length: how many codes it has, the code after its last, and what turns one into an index.
  uint16_t counts_[kLongestCode + 1];
  uint32_t ends_[kLongestCode + 1];
  uint32_t firsts_[kLongestCode + 1];
};

}  // namespace deflate
}  // namespace decompress
