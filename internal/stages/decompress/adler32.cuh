// The checksum of zlib (RFC 1950). All threads of a block call it together.
#pragma once

#include "device/kernel/warp.cuh"
#include "stages/decompress/block.cuh"

namespace decompress {

// Also a barrier. A thread's sums stay below 2^62.
__device__ inline uint32_t adler32(const uint8_t* data, uint32_t size) {
  constexpr uint32_t kPrime = 65521;
  uint64_t low = 0, high = 0;
  for (uint32_t i = threadIdx.x; i < size; i += kThreads) {
    low += data[i];
    high += uint64_t{size - i} * data[i];
  }
  const uint64_t sums = kernel::block_sum<kThreads>(high % kPrime << 32 | low % kPrime);
  return ((sums >> 32) + size) % kPrime << 16 | ((sums & 0xffffffff) + 1) % kPrime;
}

}  // namespace decompress
