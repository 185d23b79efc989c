// Sums across a warp or a block. Every thread of the warp or block must call them.
#pragma once

#include <stdint.h>

namespace kernel {

constexpr uint32_t kWarpSize = 32;
constexpr uint32_t kAllLanes = 0xffffffff;

__device__ inline uint32_t lane_id() { return threadIdx.x % kWarpSize; }
__device__ inline uint32_t warp_id() { return threadIdx.x / kWarpSize; }

// Returns the sum over this lane and those below it.
template <typename T>
__device__ inline T warp_scan(T value) {
#pragma unroll
  for (uint32_t distance = 1; distance < kWarpSize; distance *= 2) {
    const T below = __shfl_up_sync(kAllLanes, value, distance);
    if (lane_id() >= distance) value += below;
  }
  return value;
}

template <typename T>
__device__ inline T warp_sum(T value) {
#pragma unroll
  for (uint32_t distance = kWarpSize / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(kAllLanes, value, distance);
  }
  return value;
}

template <typename T>
struct Scan {
  T before;  // the sum over the threads below this one
  T total;
};

// Also a barrier.
template <uint32_t kThreads, typename T>
__device__ inline Scan<T> block_scan(T value) {
  __shared__ T warp_totals[kThreads / kWarpSize];
  const T through = warp_scan(value);
  if (lane_id() == kWarpSize - 1) warp_totals[warp_id()] = through;
  __syncthreads();
  Scan<T> scan = {through - value, 0};
#pragma unroll
  for (uint32_t warp = 0; warp < kThreads / kWarpSize; warp++) {
    const T total = warp_totals[warp];
    if (warp < warp_id()) scan.before += total;
    scan.total += total;
  }
  __syncthreads();
  return scan;
}

// Also a barrier.
template <uint32_t kThreads, typename T>
__device__ inline T block_sum(T value) {
  return block_scan<kThreads>(value).total;
}

}  // namespace kernel
