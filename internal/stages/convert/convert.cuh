// What the kernels that convert values share. Their arrays are aligned, as Arrow's are.
#pragma once

#include "device/kernel/kernel.cuh"

namespace convert {

constexpr uint32_t kThreads = 256;

enum Number : uint32_t {
  kSigned = 0,
  kUnsigned = 1,
  kFloat = 2,
};

// Returns the first eight bytes of a number, which it extends if there are fewer.
__device__ inline uint64_t load(const uint8_t* value, uint32_t width, Number kind) {
  if (width >= 8) return *reinterpret_cast<const uint64_t*>(value);
  const uint64_t n = width == 4   ? *reinterpret_cast<const uint32_t*>(value)
                     : width == 2 ? *reinterpret_cast<const uint16_t*>(value)
                                  : *value;
  const uint32_t spare = 64 - 8 * width;
  return kind == kSigned ? static_cast<int64_t>(n << spare) >> spare : n;
}

// Writes up to eight bytes.
__device__ inline void store(uint8_t* result, uint32_t width, uint64_t n) {
  if (width == 1) {
    *result = n;
  } else if (width == 2) {
    *reinterpret_cast<uint16_t*>(result) = n;
  } else if (width == 4) {
    *reinterpret_cast<uint32_t*>(result) = n;
  } else {
    *reinterpret_cast<uint64_t*>(result) = n;
  }
}

}  // namespace convert
