// What the kernels that filter rows share.
#pragma once

#include "device/kernel/kernel.cuh"
#include "device/kernel/warp.cuh"

namespace filter {

constexpr uint32_t kThreads = 256;

// Returns element i of an array of unsigned integers, which Arrow aligns.
__device__ inline uint64_t load(const uint8_t* data, uint64_t i, uint32_t width) {
  switch (width) {
    case 1:
      return data[i];
    case 2:
      return reinterpret_cast<const uint16_t*>(data)[i];
    case 4:
      return reinterpret_cast<const uint32_t*>(data)[i];
    default:
      return reinterpret_cast<const uint64_t*>(data)[i];
  }
}

struct Runs {
  const uint8_t* offsets;
  const uint32_t* indices;
  uint32_t entries;
  uint32_t count;
  uint32_t width;
};

// Returns where a chosen run starts in its array, or with `next` 1 where it ends.
__device__ inline uint64_t run_offset(const Runs& runs, uint64_t i, uint32_t next = 0) {
  const uint64_t entry = (runs.indices ? runs.indices[i] : i) + next;
  return runs.offsets ? load(runs.offsets, entry, runs.width) : entry * runs.width;
}

}  // namespace filter
