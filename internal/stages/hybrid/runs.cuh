// The RLE/bit-packed hybrid, one block to a stream. See runs.go for the format.
//
// Run headers form a chain, and one thread takes 200 ns over each link. So in each step every
// thread parses a header where one might be, and the block keeps those that the chain really
// reaches. The candidates are neighbouring bytes, or after a long run multiples of its length:
// writers cut bit-packed values into runs of one size. A bad guess costs a step, and never a wrong
// value.
#pragma once

#include "device/kernel/bytes.cuh"
#include "device/kernel/kernel.cuh"
#include "device/kernel/warp.cuh"

namespace hybrid {

constexpr uint32_t kThreads = 512;
constexpr uint32_t kWarps = kThreads / kernel::kWarpSize;
constexpr uint32_t kMaxHeaderBytes = 5;
constexpr uint32_t kLongRunBytes = 32;     // from which the next runs are guessed to be alike
constexpr uint32_t kLongRunValues = 2048;  // above which all warps share a run
constexpr uint32_t kEnd = 0xffffffff;      // follows a header that is malformed or cut off

struct Runs {
  const uint8_t* data;
  uint32_t size;
  uint32_t width;
  uint32_t wanted;  // values
};

struct alignas(16) Run {
  uint32_t payload;  // its offset in the stream
  uint32_t count;    // of values; at most the number wanted
  uint32_t packed;
  uint32_t first;  // the index of its first value, once it is known to be in the chain
};

// Parses the header at an offset, and returns the offset of the next one.
__device__ inline uint32_t parse(const Runs& runs, uint64_t at, Run* run) {
  *run = {};
  uint64_t header = 0;  // below 2^35, so the products below cannot wrap
  for (uint32_t i = 0, byte = 0x80; byte >= 0x80; i++) {
    if (i == kMaxHeaderBytes || at >= runs.size) return kEnd;
    byte = runs.data[at++];
    header |= static_cast<uint64_t>(byte & 0x7f) << (7 * i);
  }
  const bool packed = header & 1;
  const uint64_t there = runs.size - at;
  uint64_t count = packed ? header / 2 * 8 : header / 2;
  uint64_t bytes = packed ? header / 2 * runs.width : (runs.width + 7) / 8;
  if (bytes > there) {
    if (!packed) return kEnd;
    count = 8 * there / runs.width;
    bytes = there;
  }
  *run = {static_cast<uint32_t>(at), static_cast<uint32_t>(min(count, uint64_t{runs.wanted})),
          packed};
  return at + bytes;
}

// Returns the value of a run that is not packed.
__device__ inline uint32_t repeated_value(const Runs& runs, const Run& run) {
  if (runs.width == 0) return 0;
  return kernel::load_bits(runs.data + run.payload, 0, (runs.width + 7) / 8 * 8);
}

// Follows links from thread 0. Each thread names a later one, or kThreads for none. Returns whether
// the chain reaches this thread.
__device__ inline bool is_reached(uint32_t link) {
  __shared__ uint16_t exits[kThreads];
  const uint32_t warp = kernel::warp_id();
  // By doubling, each lane finds the lanes that a chain visits from it, and where that leaves the
  // warp.
  uint32_t visited = 1u << kernel::lane_id();
#pragma unroll
  for (uint32_t hops = 1; hops < kernel::kWarpSize; hops *= 2) {
    const uint32_t lane = link % kernel::kWarpSize;
    const uint32_t also = __shfl_sync(kernel::kAllLanes, visited, lane);
    const uint32_t onward = __shfl_sync(kernel::kAllLanes, link, lane);
    if (link / kernel::kWarpSize == warp) {
      visited |= also;
      link = onward;
    }
  }
  exits[threadIdx.x] = link;
  __syncthreads();
  uint32_t entry = 0;
  while (entry / kernel::kWarpSize < warp) entry = exits[entry];
  visited = __shfl_sync(kernel::kAllLanes, visited, entry % kernel::kWarpSize);
  return entry / kernel::kWarpSize == warp && (visited >> kernel::lane_id() & 1);
}

// Emits a run's values from index `from`, in steps of kStep.
template <uint32_t kStep, typename Emit>
__device__ __forceinline__ void expand(const Runs& runs, const Run& run, uint32_t from, Emit emit) {
  if (!run.packed || runs.width == 0) {
    const uint32_t value = repeated_value(runs, run);
    for (uint32_t i = from; i < run.count; i += kStep) emit(run.first + i, value);
    return;
  }
  const auto load = [&](uint32_t i) {
    return kernel::load_bits(runs.data + run.payload, static_cast<uint64_t>(i) * runs.width,
                             runs.width);
  };
  constexpr uint32_t kInFlight = 4;  // The compiler cannot move a load above a store by itself.
  uint32_t i = from;
  for (; i + (kInFlight - 1) * kStep < run.count; i += kInFlight * kStep) {
    uint32_t values[kInFlight];
#pragma unroll
    for (uint32_t k = 0; k < kInFlight; k++) values[k] = load(i + k * kStep);
#pragma unroll
    for (uint32_t k = 0; k < kInFlight; k++) emit(run.first + i + k * kStep, values[k]);
  }
  for (; i < run.count; i += kStep) emit(run.first + i, load(i));
}

// Calls emit(index, value), in some thread, for each value wanted of a stream. Returns to all
// threads how many of them the stream had.
template <typename Emit>
__device__ inline uint32_t decode(const Runs& runs, Emit emit) {
  __shared__ Run listed[kThreads];
  __shared__ uint32_t next_at, next_stride;
  constexpr uint32_t kRunBits = 48;  // One scan counts runs above these bits, and values in them.
  constexpr uint64_t kValues = (uint64_t{1} << kRunBits) - 1;
  uint64_t done = 0;
  for (uint32_t at = 0, stride = 1; done < runs.wanted && at < runs.size;) {
    Run run;
    const uint64_t own = at + static_cast<uint64_t>(threadIdx.x) * stride;
    const uint32_t next = parse(runs, own, &run), length = next - own;
    const uint32_t hop = next == kEnd       ? kThreads
                         : stride == 1      ? length
                         : length == stride ? 1
                                            : kThreads;
    const uint32_t link = min(threadIdx.x + hop, kThreads);
    const bool reached = is_reached(link), counts = reached && run.count > 0;
    if (reached && link == kThreads) {
      next_at = next;
      next_stride = length >= kLongRunBytes ? length : 1;
    }
    const auto scan = kernel::block_scan<kThreads>(counts ? kValues + 1 + run.count : 0);
    run.first = min(done + (scan.before & kValues), uint64_t{runs.wanted});
    run.count = min(run.count, runs.wanted - run.first);
    if (counts) listed[scan.before >> kRunBits] = run;
    at = next_at;
    stride = next_stride;
    done += scan.total & kValues;

    const uint32_t count = scan.total >> kRunBits;
    if (__syncthreads_or(counts && run.count > kLongRunValues)) {
      for (uint32_t i = 0; i < count; i++) {
        if (listed[i].count > kLongRunValues)
          expand<kThreads>(runs, Run(listed[i]), threadIdx.x, emit);
      }
    }
    for (uint32_t i = kernel::warp_id(); i < count; i += kWarps) {
      const Run short_run = listed[i];
      if (short_run.count <= kLongRunValues)
        expand<kernel::kWarpSize>(runs, short_run, kernel::lane_id(), emit);
    }
  }
  return min(done, uint64_t{runs.wanted});
}

// Moves a page past a stream that starts with its size in 4 bytes. Returns false if it is cut off.
__device__ inline bool take_prefixed(kernel::Page* page, const uint8_t** data, uint32_t* size) {
  if (page->size < 4) return false;
  *data = page->data + 4;
  *size = kernel::load32(page->data);
  if (*size > page->size - 4) return false;
  page->data += 4 + *size;
  page->size -= 4 + *size;
  return true;
}

}  // namespace hybrid
