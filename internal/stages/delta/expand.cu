// The kernel of expand.go. Each warp of a block takes an equal share of a job's values.
//
// Write the values one above another, and a byte of a prefix is the byte above it. So each lane
// owns every 32nd column, and never needs a byte that another lane wrote:
//
//   lane   0 1 2 3 4 5
//          a p p l e        suffix
//          | | | | y        4 bytes from above, then a suffix
//          | x l e s        1 byte from above, then a suffix
#include "device/kernel/kernel.cuh"
#include "device/kernel/warp.cuh"

namespace delta {

constexpr uint32_t kExpandThreads = 256;

struct ExpandJob {
  const uint8_t* chars;
  const uint32_t* offsets;
  const uint32_t* prefixes;
  const uint32_t* suffixes;
  uint8_t* out;
  uint32_t from, to;
  uint32_t before;
};

namespace expand {

using kernel::kAllLanes;
using kernel::kWarpSize;
using kernel::lane_id;

constexpr uint32_t kWarps = kExpandThreads / kWarpSize;
// Loads that a lane issues before it uses the first, so that their latencies overlap.
constexpr uint32_t kDepth = 8;
// Blocks on a multiprocessor. For more, the compiler spills registers on some GPUs.
constexpr uint32_t kLeastResident = 3;

struct alignas(16) Value {
  uint32_t at;  // in the output
  uint32_t length, prefix;
  uint32_t chars;  // where column 0 would be in the characters, modulo 2^32
};

__device__ inline Value describe(const ExpandJob& job, uint32_t i) {
  const uint32_t offset = job.offsets[i], prefix = job.prefixes[i];
  return {offset - job.offsets[job.from - job.before], job.offsets[i + 1] - offset, prefix,
          job.suffixes[i] - prefix};
}

// Writes byte_at(column) to this lane's columns from `begin` up to `end`.
template <typename Source>
__device__ inline void fill(uint8_t* out, uint32_t begin, uint32_t end, Source byte_at) {
  for (uint32_t column = begin + (lane_id() - begin) % kWarpSize; column < end;
       column += kDepth * kWarpSize) {
    uint8_t bytes[kDepth];
#pragma unroll
    for (uint32_t i = 0; i < kDepth; i++) {
      bytes[i] = column + i * kWarpSize < end ? byte_at(column + i * kWarpSize) : 0;
    }
#pragma unroll
    for (uint32_t i = 0; i < kDepth; i++) {
      if (column + i * kWarpSize < end) out[column + i * kWarpSize] = bytes[i];
    }
  }
}

// Writes value `index` without the one above it: each byte is in the last suffix that covers its
// column. The search ends at the page's first value, whose prefix is empty.
__device__ inline void rebuild(const ExpandJob& job, uint32_t index, const Value& value) {
  uint32_t missing = value.length;
  for (uint32_t top = index; missing > 0; top -= kDepth * kWarpSize) {
    uint32_t prefixes[kDepth];
#pragma unroll
    for (uint32_t row = 0; row < kDepth; row++) {
      prefixes[row] = job.prefixes[top - min(top, row * kWarpSize + lane_id())];
    }
#pragma unroll
    for (uint32_t row = 0; row < kDepth; row++) {
      while (const uint32_t covering = __ballot_sync(kAllLanes, prefixes[row] < missing)) {
        const uint32_t lane = __ffs(covering) - 1;
        const uint32_t prefix = __shfl_sync(kAllLanes, prefixes[row], lane);
        const uint32_t chars = job.suffixes[top - row * kWarpSize - lane] - prefix;
        fill(job.out + value.at, prefix, missing,
             [&](uint32_t column) { return job.chars[chars + column]; });
        missing = prefix;
      }
    }
  }
}

// Writes the first 32 columns of a batch, which is all of most keys. The byte above stays in a
// register, so no load waits for a store.
__device__ inline void write_heads(const ExpandJob& job, const Value (&batch)[kWarpSize],
                                   uint8_t& above) {
  const uint32_t column = lane_id();
  for (uint32_t first = 0; first < kWarpSize; first += kDepth) {
    uint8_t bytes[kDepth];
#pragma unroll
    for (uint32_t i = 0; i < kDepth; i++) {
      const Value value = batch[first + i];
      const bool in_suffix = column >= value.prefix && column < value.length;
      bytes[i] = in_suffix ? job.chars[value.chars + column] : 0;
    }
#pragma unroll
    for (uint32_t i = 0; i < kDepth; i++) {
      const Value value = batch[first + i];
      if (column >= value.prefix) above = bytes[i];
      if (column < value.length) job.out[value.at + column] = above;
    }
  }
}

// Writes the other columns of a batch, for those values that have any.
__device__ inline void write_tails(const ExpandJob& job, const Value (&batch)[kWarpSize],
                                   uint32_t first_above) {
  uint32_t left = __ballot_sync(kAllLanes, batch[lane_id()].length > kWarpSize);
  for (; left != 0; left &= left - 1) {
    const uint32_t i = __ffs(left) - 1;
    const Value value = batch[i];
    const uint8_t* above = job.out + (i > 0 ? batch[i - 1].at : first_above);
    fill(job.out + value.at, kWarpSize, value.length, [&](uint32_t column) {
      return *(column < value.prefix ? above + column : job.chars + (value.chars + column));
    });
  }
}

__device__ inline void write_values(const ExpandJob& job, uint32_t begin, uint32_t end,
                                    Value (&batch)[kWarpSize]) {
  const Value first = describe(job, begin);
  rebuild(job, begin, first);
  uint32_t above_at = first.at;
  uint8_t above = lane_id() < first.length ? job.out[first.at + lane_id()] : 0;
  for (uint32_t next = begin + 1; next < end; next += kWarpSize) {
    batch[lane_id()] = next + lane_id() < end ? describe(job, next + lane_id()) : Value{};
    __syncwarp();
    write_heads(job, batch, above);
    write_tails(job, batch, above_at);
    above_at = batch[kWarpSize - 1].at;
    __syncwarp();
  }
}

}  // namespace expand

extern "C" __global__ void __launch_bounds__(kExpandThreads, expand::kLeastResident)
    delta_expand(const ExpandJob* jobs, uint32_t count) {
  __shared__ expand::Value batches[expand::kWarps][kernel::kWarpSize];
  kernel::block_per_job(jobs, count, [](const ExpandJob& job) {
    const uint32_t share = (job.to - job.from + expand::kWarps - 1) / expand::kWarps;
    const uint32_t begin = job.from + kernel::warp_id() * share;
    if (begin >= job.to) return;
    expand::write_values(job, begin, min(begin + share, job.to), batches[kernel::warp_id()]);
  });
}

}  // namespace delta
