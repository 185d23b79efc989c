// Keeps some rows of a page, one block to a page. See select.go.
#include "device/kernel/warp.cuh"
#include "stages/nesting/rules.cuh"

namespace nesting {

struct Selected {
  kernel::Page page;
  uint32_t levels;
};

struct SelectJob {
  const uint64_t* mask;
  int64_t rows;
  int64_t row;
  Levels levels;
  const uint32_t* indices;
  const uint32_t* offsets;
  uint8_t* out_rep;
  uint8_t* out_def;
  uint32_t* out_indices;
  uint32_t* out_offsets;
  Selected* out;
  uint32_t from;
  uint32_t to;
  uint32_t value;
  uint32_t values;
  uint32_t room;
};

namespace selection {

// A warp takes a stretch of a tile in steps of a level for each lane, so that its stores coalesce.
constexpr uint32_t kSteps = 8;
constexpr uint32_t kTile = kThreads * kSteps;

// One scan counts levels or rows in the low half of a word, and values in the high half.
constexpr uint32_t kHalf = 16, kLow = (1 << kHalf) - 1;
static_assert(kTile <= kLow, "a tile's counts fit in half of a word");

// Replaces the number of each step with the sum of those before it in the tile, and returns the sum
// of all. The numbers are 0 from some step on. Also a barrier.
template <typename T>
__device__ __forceinline__ T scan_tile(T (&numbers)[kSteps], uint32_t steps) {
  constexpr uint32_t kLastLane = kernel::kWarpSize - 1;
  T in_warp = 0;
#pragma unroll
  for (uint32_t step = 0; step < kSteps; step++) {
    if (step >= steps) continue;
    const T through = in_warp + kernel::warp_scan(numbers[step]);
    numbers[step] = through - numbers[step];
    in_warp = __shfl_sync(kernel::kAllLanes, through, kLastLane);
  }
  const auto scan = kernel::block_scan<kThreads>(kernel::lane_id() == kLastLane ? in_warp : 0);
#pragma unroll
  for (T& number : numbers) number += scan.before;
  return scan.total;
}

// What comes before a tile. Every thread holds the same.
struct Progress {
  int64_t row;
  uint32_t value;
  uint32_t kept_levels = 0, kept_values = 0;
  uint64_t kept_bytes = 0;
};

__device__ __forceinline__ void take_tile(const SelectJob& job, uint32_t tile, Progress& at) {
  const Levels& levels = job.levels;
  const uint32_t stretch = min(tile + kernel::warp_id() * kSteps * kernel::kWarpSize, job.to);
  const uint32_t steps = (job.to - stretch + kernel::kWarpSize - 1) / kernel::kWarpSize;
  const auto index = [&](uint32_t step) {
    return stretch + step * kernel::kWarpSize + kernel::lane_id();
  };

  uint32_t reps[kSteps], defs[kSteps], seen[kSteps];
#pragma unroll
  for (uint32_t step = 0; step < kSteps; step++) {
    const bool inside = index(step) < job.to;
    reps[step] = inside && levels.rep ? levels.rep[index(step)] : 0;
    defs[step] = inside && levels.def ? levels.def[index(step)] : levels.max_def;
    seen[step] = inside ? (reps[step] == 0) + ((defs[step] == levels.max_def) << kHalf) : 0;
  }
  const uint32_t all_seen = scan_tile(seen, steps);
  const auto value = [&](uint32_t step) { return at.value + (seen[step] >> kHalf); };

  uint32_t kept[kSteps], kept_steps = 0;
#pragma unroll
  for (uint32_t step = 0; step < kSteps; step++) {
    const int64_t row = at.row + (seen[step] & kLow) - (reps[step] > 0);
    const bool keeps = index(step) < job.to && row >= 0 && row < job.rows &&
                       (job.mask[row / 64] >> (row % 64) & 1);
    kept[step] = keeps ? 1 + ((defs[step] == levels.max_def) << kHalf) : 0;
    kept_steps |= keeps << step;
  }
  const auto keeps_level = [&](uint32_t step) { return kept_steps >> step & 1; };
  const auto keeps_value = [&](uint32_t step) {
    return keeps_level(step) && defs[step] == levels.max_def;
  };
  const uint32_t all_kept = scan_tile(kept, steps);
  const auto place = [&](uint32_t step) { return at.kept_values + (kept[step] >> kHalf); };

  uint32_t indices[kSteps];  // The compiler cannot move a load above a store by itself.
#pragma unroll
  for (uint32_t step = 0; step < kSteps; step++) {
    const bool listed = job.indices && keeps_value(step);
    indices[step] = listed ? job.indices[value(step)] : value(step) - job.value;
  }
#pragma unroll
  for (uint32_t step = 0; step < kSteps; step++) {
    const uint32_t level = at.kept_levels + (kept[step] & kLow);
    if (job.out_rep && keeps_level(step)) job.out_rep[level] = reps[step];
    if (job.out_def && keeps_level(step)) job.out_def[level] = defs[step];
    if (keeps_value(step)) job.out_indices[place(step)] = indices[step];
  }

  if (job.offsets && all_kept > 0) {
    uint64_t bytes[kSteps];
#pragma unroll
    for (uint32_t step = 0; step < kSteps; step++) {
      bytes[step] = keeps_value(step) ? job.offsets[value(step) + 1] - job.offsets[value(step)] : 0;
    }
    const uint64_t all_bytes = scan_tile(bytes, steps);
#pragma unroll
    for (uint32_t step = 0; step < kSteps; step++) {
      if (keeps_value(step)) job.out_offsets[place(step)] = at.kept_bytes + bytes[step];
    }
    at.kept_bytes += all_bytes;
  }
  at.row += all_seen & kLow;
  at.value += all_seen >> kHalf;
  at.kept_levels += all_kept & kLow;
  at.kept_values += all_kept >> kHalf;
}

__device__ void run(const SelectJob& job) {
  Progress at = {job.row, job.value};
  for (uint32_t tile = job.from; tile < job.to && at.row <= job.rows; tile += kTile) {
    take_tile(job, tile, at);
  }
  if (threadIdx.x > 0) return;
  if (job.offsets) job.out_offsets[at.kept_values] = at.kept_bytes;
  job.out->page.values = at.kept_values;
  job.out->page.bytes = at.kept_bytes;
  job.out->levels = at.kept_levels;
}

}  // namespace selection

extern "C" __global__ void __launch_bounds__(kThreads, 2)
    nesting_select(const SelectJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const SelectJob& job) { selection::run(job); });
}

}  // namespace nesting
