// Writes an array with a whole block.
#pragma once

#include <stdint.h>

namespace kernel {

// Sets out[i] = load(i) for every i below count. A thread's calls of load step by kThreads, and it
// makes kInFlight of them before their stores: one block has too few threads to hide the latency of
// memory, and the compiler cannot move a load above a store by itself.
template <uint32_t kThreads, uint32_t kInFlight, typename T, typename Load>
__device__ __forceinline__ void block_fill(T* out, uint32_t count, Load load) {
  uint32_t first = threadIdx.x;
  for (; first + (kInFlight - 1) * kThreads < count; first += kInFlight * kThreads) {
    T values[kInFlight];
#pragma unroll
    for (uint32_t i = 0; i < kInFlight; i++) values[i] = load(first + i * kThreads);
#pragma unroll
    for (uint32_t i = 0; i < kInFlight; i++) out[first + i * kThreads] = values[i];
  }
#pragma unroll 1
  for (; first < count; first += kThreads) out[first] = load(first);
}

}  // namespace kernel
