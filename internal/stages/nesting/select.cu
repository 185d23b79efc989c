// Keeps some rows of a page, one block to a page. See select.go.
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

// One scan counts levels or rows in the low half of a word, and values in the high half.
constexpr uint32_t kHalf = 16, kLow = (1 << kHalf) - 1;
static_assert(kThreads * Octet::kSize <= kLow, "a tile's counts fit in half of a word");

__device__ void run(const SelectJob& job) {
  const uint32_t max_def = job.levels.max_def;
  int64_t tile_row = job.row;
  uint32_t tile_value = job.value, kept_levels = 0, kept_values = 0;
  uint64_t kept_bytes = 0;
  each_octet(job.levels, job.from, job.to, [&](const Octet& octet) {
    if (tile_row > job.rows) return;
    uint32_t counts = 0;
    octet.each([&](uint32_t, uint32_t rep, uint32_t def) {
      counts += (rep == 0) + ((def == max_def) << kHalf);
    });
    const auto seen = kernel::block_scan<kThreads>(counts);

    // Calls visit(rep, def, value) for each level that is kept.
    const auto each_kept = [&](auto visit) {
      int64_t row = tile_row + (seen.before & kLow) - 1;
      uint32_t value = tile_value + (seen.before >> kHalf);
      octet.each([&](uint32_t, uint32_t rep, uint32_t def) {
        row += rep == 0;
        if (row >= 0 && row < job.rows && (job.mask[row / 64] >> (row % 64) & 1)) {
          visit(rep, def, value);
        }
        value += def == max_def;
      });
    };
    const auto length = [&](uint32_t value) { return job.offsets[value + 1] - job.offsets[value]; };

    counts = 0;
    uint64_t own_bytes = 0;
    each_kept([&](uint32_t, uint32_t def, uint32_t value) {
      counts += 1 + ((def == max_def) << kHalf);
      if (job.offsets && def == max_def) own_bytes += length(value);
    });
    const auto kept = kernel::block_scan<kThreads>(counts);
    kernel::Scan<uint64_t> bytes = {};
    if (job.offsets && kept.total > 0) bytes = kernel::block_scan<kThreads>(own_bytes);

    uint32_t level = kept_levels + (kept.before & kLow);
    uint32_t index = kept_values + (kept.before >> kHalf), offset = kept_bytes + bytes.before;
    each_kept([&](uint32_t rep, uint32_t def, uint32_t value) {
      if (job.out_rep) job.out_rep[level] = rep;
      if (job.out_def) job.out_def[level] = def;
      level++;
      if (def != max_def) return;
      if (job.offsets) {
        job.out_offsets[index] = offset;
        offset += length(value);
      }
      job.out_indices[index++] = job.indices ? job.indices[value] : value - job.value;
    });
    tile_row += seen.total & kLow;
    tile_value += seen.total >> kHalf;
    kept_levels += kept.total & kLow;
    kept_values += kept.total >> kHalf;
    kept_bytes += bytes.total;
  });
  if (threadIdx.x > 0) return;
  if (job.offsets) job.out_offsets[kept_values] = kept_bytes;
  job.out->page.values = kept_values;
  job.out->page.bytes = kept_bytes;
  job.out->levels = kept_levels;
}

}  // namespace selection

extern "C" __global__ void __launch_bounds__(kThreads)
    nesting_select(const SelectJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const SelectJob& job) { selection::run(job); });
}

}  // namespace nesting
