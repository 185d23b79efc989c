// What every kernel shares with Go. See kernel.go.
#pragma once

#include <stdint.h>

namespace kernel {

// The codes of package pages that kernels report.
enum Code : uint32_t {
  kOK = 0,
  kBadCompression = 14,
  kLevelsTruncated = 20,
  kLevelTooHigh = 21,
  kBadNesting = 22,
  kBadListOffsets = 23,
  kNullMapKey = 24,
  kTooFewValues = 30,
  kNegativeLength = 31,
  kLengthPastEnd = 32,
  kTruncatedPrefix = 33,
  kBadBitWidth = 34,
  kIndexOutOfRange = 35,
  kBadDelta = 36,
  kBadValueSize = 37,
  kValueOutOfRange = 38,
  kInvalidUTF8 = 39,
};

struct Page {
  const uint8_t* data;
  uint32_t size;
  uint32_t values;
  uint64_t bytes;
  Code code;
  uint32_t checksum;
};

__device__ inline void report(Code* status, Code code) {
  atomicMax(reinterpret_cast<uint32_t*>(status), static_cast<uint32_t>(code));
}

// Gives each job to one block. The barrier lets the next job reuse shared memory.
template <typename Job, typename Work>
__device__ __forceinline__ void block_per_job(const Job* jobs, uint32_t count, Work work) {
  for (uint32_t i = blockIdx.x; i < count; i += gridDim.x) {
    const Job job = jobs[i];
    work(job);
    __syncthreads();
  }
}

// Returns a page's record to every thread of a block, before any of them can change it.
__device__ inline Page block_snapshot(const Page* page) {
  const Page copy = *page;
  __syncthreads();
  return copy;
}

}  // namespace kernel
