// Counts what comes before a row in a page, one block to a page. See tally.go.
#include "device/kernel/warp.cuh"
#include "stages/nesting/runs.cuh"

namespace nesting {

constexpr uint32_t kWholePage = 0xffffffff;

struct Position {
  uint32_t levels;
  uint32_t values;
  uint64_t bytes;
  uint32_t first_rep;
  uint32_t last_def;
};

struct TallyJob {
  kernel::Page* page;
  Levels levels;
  const Rule* rules;
  const uint32_t* offsets;
  Position* out;
  uint64_t* slots;
  uint32_t depths;
  uint32_t count;
  uint32_t rows;
};

namespace tally {

__device__ bool nests(const Levels& levels, const Rule* rules, uint32_t count) {
  if (!levels.def || !levels.rep) return true;
  bool broken = false;
  each_tile(levels, 0, count, [&](const Runs& runs) {
    runs.each([&](const Run& run) {
      // If a run's first level nests, so do the others.
      const uint32_t before = run.first > 0 ? levels.def[run.first - 1] : levels.max_def;
      broken |= rules[run.rep * (levels.max_def + 1) + min(run.def, before)].depth != run.rep;
    });
  });
  return !__syncthreads_or(broken);
}

// Returns the level at which a row starts, or count if none does.
__device__ uint32_t row_start(const Levels& levels, uint32_t row, uint32_t count) {
  if (!levels.rep || row >= count) return min(row, count);
  uint32_t rows_before = 0;
  uint32_t from_end = 0;  // stays 0 in all threads but the one that finds it
  each_tile(levels, 0, count, [&](const Runs& runs) {
    if (rows_before > row) return;
    uint32_t starts = 0;
    runs.each([&](const Run& run) { starts += run.rep == 0 ? run.count : 0; });
    const auto scan = kernel::block_scan<kThreads>(starts);
    uint32_t next = rows_before + scan.before;
    runs.each([&](const Run& run) {
      if (run.rep > 0) return;
      if (next <= row && row < next + run.count) from_end = count - (run.first + row - next);
      next += run.count;
    });
    rows_before += scan.total;
  });
  return count - kernel::block_sum<kThreads>(from_end);
}

// Returns the sum of weigh(rep, def) over the first `end` levels.
template <typename Weigh>
__device__ uint64_t sum(const Levels& levels, uint32_t end, Weigh weigh) {
  if (!levels.rep && !levels.def) return uint64_t{end} * weigh(0, levels.max_def);
  uint64_t total = 0;
  each_tile(levels, 0, end, [&](const Runs& runs) {
    runs.each([&](const Run& run) { total += uint64_t{run.count} * weigh(run.rep, run.def); });
  });
  return kernel::block_sum<kThreads>(total);
}

__device__ uint64_t string_bytes(const uint32_t* offsets, uint32_t values, uint64_t in_page) {
  if (in_page <= UINT32_MAX) return offsets[values] - offsets[0];  // They have not wrapped.
  uint64_t total = 0;
  for (uint32_t i = threadIdx.x; i < values; i += kThreads) total += offsets[i + 1] - offsets[i];
  return kernel::block_sum<kThreads>(total);
}

__device__ void run(const TallyJob& job) {
  const kernel::Page page = kernel::block_snapshot(job.page);
  if (page.code != kernel::kOK) return;
  Levels levels = job.levels;
  if (page.values == job.count) levels.def = nullptr;
  if (job.rows == kWholePage && !nests(levels, job.rules, job.count)) {
    if (threadIdx.x == 0) job.page->code = kernel::kBadNesting;
    return;
  }

  const uint32_t end = row_start(levels, job.rows, job.count);
  Position at = {end, page.values, page.bytes, levels.rep ? levels.rep[0] : 0u,
                 levels.def ? levels.def[job.count - 1] : levels.max_def};
  if (end < job.count) {
    at.values = sum(levels, end, [&](uint32_t, uint32_t def) { return def == levels.max_def; });
  }
  if (at.values < page.values)
    at.bytes = job.offsets ? string_bytes(job.offsets, at.values, page.bytes) : 0;
  if (threadIdx.x == 0) *job.out = at;

  for (uint32_t depth = 0; depth < job.depths; depth++) {
    const Rule* rules = job.rules + depth * (levels.max_def + 1);
    const uint64_t total =
        sum(levels, end, [&](uint32_t rep, uint32_t def) { return slots(rules[def], rep); });
    if (threadIdx.x == 0) job.slots[depth] = total;
  }
}

}  // namespace tally

extern "C" __global__ void __launch_bounds__(kThreads)
    nesting_tally(const TallyJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const TallyJob& job) { tally::run(job); });
}

}  // namespace nesting
