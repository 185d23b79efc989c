// Loads from addresses of any alignment, made of aligned loads that overlap the bytes asked for.
#pragma once

#include <stdint.h>

namespace kernel {

template <typename T>
__device__ inline uint32_t misalignment(const void* p) {
  return reinterpret_cast<uintptr_t>(p) % sizeof(T);
}

// Returns the address of the aligned T that holds *p.
template <typename T>
__device__ inline const T* align_down(const uint8_t* p) {
  return reinterpret_cast<const T*>(p - misalignment<T>(p));
}

// Returns the 1 to 4 bytes at p, little-endian. The bytes above them are arbitrary.
__device__ inline uint32_t load32(const uint8_t* p, uint32_t size = 4) {
  const uint32_t* words = align_down<uint32_t>(p);
  const uint32_t skew = misalignment<uint32_t>(p);
  return __funnelshift_r(words[0], skew + size > 4 ? words[1] : 0, 8 * skew);
}

// Returns the 1 to 8 bytes at p, little-endian. The bytes above them are arbitrary.
__device__ inline uint64_t load64(const uint8_t* p, uint32_t size = 8) {
  const uint64_t* words = align_down<uint64_t>(p);
  const uint32_t skew = misalignment<uint64_t>(p);
  const uint64_t low = words[0] >> (8 * skew);
  return skew + size > 8 ? low | words[1] << (64 - 8 * skew) : low;
}

// Returns the 1 to 32 bits that start `bit` bits after p, lowest first.
__device__ inline uint32_t load_bits(const uint8_t* p, uint64_t bit, uint32_t width) {
  bit += 8 * misalignment<uint32_t>(p);
  const uint32_t* words = align_down<uint32_t>(p) + bit / 32;
  const uint32_t shift = bit % 32;
  return __funnelshift_r(words[0], shift + width > 32 ? words[1] : 0, shift) & ~0u >> (32 - width);
}

}  // namespace kernel
