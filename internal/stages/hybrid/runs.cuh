// The RLE/bit-packed hybrid, one block to a stream. See runs.go for the format.
//
// Run headers form a chain, and one thread takes 200 ns over each link in global memory. So in each
// step every thread parses a header where one might be, and the block keeps those that the chain
// really reaches. A bad guess costs a step, and never a wrong value. There are three ways to guess:
//
//   short runs     neighbouring bytes
//   runs alike     multiples of the last run's size; writers cut bit-packed values into such runs
//   any others     one thread hurries along the chain through a copy in shared memory
#pragma once

#include "device/kernel/bytes.cuh"
#include "device/kernel/kernel.cuh"
#include "device/kernel/warp.cuh"

namespace hybrid {

constexpr uint32_t kThreads = 512;
constexpr uint32_t kWarps = kThreads / kernel::kWarpSize;
constexpr uint32_t kMaxHeaderBytes = 5;
constexpr uint32_t kLongRunValues = 2048;  // above which all warps share a run
constexpr uint32_t kEnd = 0xffffffff;      // follows a header that is malformed or cut off

struct Runs {
  const uint8_t* data;
  uint32_t size;
  uint32_t width;
  uint32_t wanted;   // values
  uint32_t skipped;  // of those, in the first run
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
  from += max(runs.skipped, run.first) - run.first;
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

// Where the threads of a block look for run headers. Every thread holds the same guess.
class Guess {
 public:
  // What one thread is to parse, and where the next thread is.
  struct Candidate {
    uint64_t own, next;
  };

  // All threads call it together.
  __device__ Candidate candidate(const Runs& runs, uint32_t at) const {
    if (stride_ == kWalk) return walk(runs, at);
    const uint64_t own = at + static_cast<uint64_t>(threadIdx.x) * stride_;
    return {own, own + stride_};
  }

  // Returns how many threads further on the header at `next` is, or kThreads.
  __device__ uint32_t hop(const Candidate& candidate, uint32_t next) const {
    if (next == kEnd) return kThreads;
    if (stride_ == kNeighbours) return next - candidate.own;
    return next == candidate.next ? 1 : kThreads;
  }

  // Chooses the next way, after a step that found some runs in some bytes.
  __device__ void learn(uint32_t runs, uint32_t bytes, uint32_t last_run_bytes) {
    const bool strided = stride_ != kWalk && stride_ != kNeighbours;
    if (strided && runs < kManyRuns) {  // The few runs of a wrong stride say nothing of the others.
      stride_ = kWalk;
    } else if (bytes < runs * kShortRunBytes) {
      stride_ = kNeighbours;
    } else if (runs < kManyRuns) {
      stride_ = last_run_bytes < kShortRunBytes ? kWalk : last_run_bytes;
    } else if (!strided) {
      stride_ = kWalk;
    }
  }

 private:
  static constexpr uint32_t kWalk = 0, kNeighbours = 1;
  // Below this mean size, a step through neighbouring bytes finds runs sooner than a walk does.
  static constexpr uint32_t kShortRunBytes = 8;
  static constexpr uint32_t kManyRuns = 32;
  static constexpr uint32_t kTileVectors = 2 * kThreads;

  // Is quick over headers of one or two bytes, as all have but those of very long runs.
  __device__ static Candidate walk(const Runs& runs, uint32_t at) {
    __shared__ uint4 tile[kTileVectors];
    __shared__ uint16_t starts[kThreads];
    __shared__ uint32_t found;
    const uint32_t skew = kernel::misalignment<uint4>(runs.data + at);
    const uint32_t end = min(skew + (runs.size - at), uint32_t{sizeof tile});
    for (uint32_t i = threadIdx.x; i * sizeof(uint4) < end; i += kThreads) {
      tile[i] = kernel::align_down<uint4>(runs.data + at)[i];
    }
    __syncthreads();
    if (threadIdx.x == 0) {
      const uint8_t* bytes = reinterpret_cast<const uint8_t*>(tile);
      uint32_t count = 0;
      for (uint32_t next = skew; next < end && count < kThreads; count++) {
        starts[count] = next - skew;
        const uint32_t low = bytes[next], high = bytes[min(next + 1, end - 1)];
        const uint32_t header = low < 0x80 ? low : (low & 0x7f) | high << 7;
        if (header >= 1 << 14) {
          Run run;
          next = skew + min(parse(runs, at + (next - skew), &run) - at, end);
          continue;
        }
        next += 1 + low / 0x80 + (header % 2 ? header / 2 * runs.width : (runs.width + 7) / 8);
      }
      found = count;
    }
    __syncthreads();
    const auto start = [&](uint32_t i) { return i < found ? at + starts[i] : runs.size; };
    return {start(threadIdx.x), start(threadIdx.x + 1)};
  }

  uint32_t stride_ = kNeighbours;
};

// The runs that one step has found and that have values, in shared memory.
struct Listed {
  const Run* runs;
  uint32_t count;
  bool has_long_run;
};

// Calls visit(run, at, listed) in all threads after each step. A thread's run is the one whose
// header it has found at an offset, or else has no values. Returns how many of the values wanted
// there are.
template <typename Visit>
__device__ __forceinline__ uint32_t each_run(const Runs& runs, Visit visit) {
  __shared__ Run listed[kThreads];
  __shared__ uint32_t next_at, last_run_bytes;
  constexpr uint32_t kRunBits = 48;  // One scan counts runs above these bits, and values in them.
  constexpr uint64_t kValues = (uint64_t{1} << kRunBits) - 1;
  Guess guess;
  uint64_t done = 0;
  for (uint32_t at = 0; done < runs.wanted && at < runs.size;) {
    Run run;
    const Guess::Candidate candidate = guess.candidate(runs, at);
    const uint32_t next = parse(runs, candidate.own, &run);
    const uint32_t link = min(threadIdx.x + guess.hop(candidate, next), kThreads);
    const bool reached = is_reached(link), counts = reached && run.count > 0;
    if (reached && link == kThreads) {
      next_at = next;
      last_run_bytes = next - candidate.own;
    }
    const auto scan = kernel::block_scan<kThreads>(counts ? kValues + 1 + run.count : 0);
    run.first = min(done + (scan.before & kValues), uint64_t{runs.wanted});
    run.count = counts ? min(run.count, runs.wanted - run.first) : 0;
    if (counts) listed[scan.before >> kRunBits] = run;
    const uint32_t count = scan.total >> kRunBits;
    guess.learn(count, next_at - at, last_run_bytes);
    at = next_at;
    done += scan.total & kValues;
    const bool has_long_run = __syncthreads_or(run.count > kLongRunValues);
    visit(run, static_cast<uint32_t>(candidate.own), Listed{listed, count, has_long_run});
  }
  return min(done, uint64_t{runs.wanted});
}

// Calls emit(index, value), in some thread, for each value wanted of a stream. Returns to all
// threads how many of them the stream had.
template <typename Emit>
__device__ inline uint32_t decode(const Runs& runs, Emit emit) {
  return each_run(runs, [&](const Run&, uint32_t, const Listed& listed) {
    for (uint32_t i = 0; listed.has_long_run && i < listed.count; i++) {
      const Run run = listed.runs[i];
      if (run.count > kLongRunValues) expand<kThreads>(runs, run, threadIdx.x, emit);
    }
    for (uint32_t i = kernel::warp_id(); i < listed.count; i += kWarps) {
      const Run run = listed.runs[i];
      if (run.count <= kLongRunValues)
        expand<kernel::kWarpSize>(runs, run, kernel::lane_id(), emit);
    }
  });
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
