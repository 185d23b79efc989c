// An array of strings. See search.go.
#pragma once

#include <stdint.h>

namespace search {

constexpr uint32_t kThreads = 256;

struct Strings {
  const uint8_t* data;
  const uint8_t* offsets;
  uint64_t size;
  uint32_t count;
  uint32_t width;
};

__device__ inline uint64_t offset(const Strings& strings, uint32_t i) {
  if (!strings.offsets) return uint64_t{i} * strings.width;
  if (strings.width == 4) return reinterpret_cast<const uint32_t*>(strings.offsets)[i];
  return reinterpret_cast<const uint64_t*>(strings.offsets)[i];
}

// Returns the string that holds a byte, given that it is one of [low, high].
__device__ inline uint32_t holding(const Strings& strings, uint64_t at, uint32_t low,
                                   uint32_t high) {
  while (low < high) {
    const uint32_t middle = high - (high - low) / 2;
    if (offset(strings, middle) <= at) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

}  // namespace search
