// Copies one long literal or match with the whole block.
#pragma once

#include "device/kernel/bytes.cuh"
#include "device/kernel/fill.cuh"
#include "stages/decompress/block.cuh"

namespace decompress {
namespace long_copy {

// Returns the 16 bytes at p, which has any alignment.
__device__ inline uint4 load_vector(const uint8_t* p) {
  const uint32_t* words = kernel::align_down<uint32_t>(p);
  const uint32_t shift = 8 * kernel::misalignment<uint32_t>(p);
  const uint32_t last = shift != 0 ? words[4] : 0;
  return {__funnelshift_r(words[0], words[1], shift), __funnelshift_r(words[1], words[2], shift),
          __funnelshift_r(words[2], words[3], shift), __funnelshift_r(words[3], last, shift)};
}

}  // namespace long_copy

__device__ inline void copy_literal(uint8_t* out, const uint8_t* literal, uint32_t length) {
  constexpr uint32_t kVector = sizeof(uint4);
  const uint32_t head = min((kVector - kernel::misalignment<uint4>(out)) % kVector, length);
  const uint32_t vectors = (length - head) / kVector;
  kernel::block_fill<kThreads, 4>(reinterpret_cast<uint4*>(out + head), vectors, [&](uint32_t i) {
    return long_copy::load_vector(literal + head + i * kVector);
  });
  const uint32_t edge = threadIdx.x < head ? threadIdx.x : threadIdx.x + vectors * kVector;
  if (edge < length) out[edge] = literal[edge];
}

// A match that overlaps itself repeats the offset bytes before it, so it reads only those.
__device__ inline void copy_match(uint8_t* out, uint32_t offset, uint32_t length) {
  const uint8_t* period = out - offset;
  const uint32_t step = kThreads % offset;
  uint32_t phase = threadIdx.x % offset;
  kernel::block_fill<kThreads, 8>(out, length, [&](uint32_t) {
    const uint8_t byte = period[phase];
    phase += step;
    if (phase >= offset) phase -= offset;
    return byte;
  });
}

}  // namespace decompress
