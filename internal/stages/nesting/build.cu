// Writes validity and list offsets from levels, one block to a stretch of a page. See build.go.
#include "device/kernel/warp.cuh"
#include "stages/nesting/offsets.cuh"
#include "stages/nesting/runs.cuh"

namespace nesting {

struct BuildJob {
  Levels levels;
  const Rule* rules;
  uint32_t* validity;
  Offsets offsets;
  kernel::Code* status;
  uint64_t slot;
  uint64_t child;
  uint32_t from;
  uint32_t to;
  uint32_t def;
  bool last;
  bool fixed_size;
  bool map_key;
};

namespace build {

// Sets bits in rising order, with few atomics: its neighbours share the words.
class BitWriter {
 public:
  __device__ explicit BitWriter(uint32_t* words) : words_(words) {}

  // Sets 1 to 32 bits.
  __device__ void set(uint64_t first, uint32_t count) {
    if (first / 32 != index_) flush();
    index_ = first / 32;
    pending_ |= uint64_t{~0u >> (32 - count)} << (first % 32);
  }

  __device__ void flush() {
    const uint32_t low = pending_, high = pending_ >> 32;
    if (low && words_) atomicOr(words_ + index_, low);
    if (high && words_) atomicOr(words_ + index_ + 1, high);
    pending_ = 0;
  }

 private:
  uint32_t* words_;
  uint64_t index_ = 0;  // of the word that the pending bits start in
  uint64_t pending_ = 0;
};

// Gives each of the lists under a null fixed-size list an equal share of the children.
__device__ __noinline__ void pad(Offsets offsets, uint64_t slot, uint64_t child, uint32_t lists,
                                 uint32_t children) {
  for (uint64_t i = 1; i < lists; i++) set(offsets, slot + i, child + i * (children / lists));
}

// Writes the slots of one thread's levels, which start at `slot` and `child`.
__device__ void write(const BuildJob& job, const Runs& runs, uint64_t slot, uint64_t child) {
  const Rule* child_rules = job.rules + job.levels.max_def + 1;
  BitWriter validity(job.validity);
  runs.each([&](const Run& run) {
    const Rule rule = job.rules[run.def];
    const Rule child_rule = job.offsets.data ? child_rules[run.def] : Rule{};
    const uint64_t own = slots(rule, run.rep), children = slots(child_rule, run.rep);
    if (own > 0) {
      const bool valid = run.def >= job.def;  // Only a null makes more than one slot.
      if (valid) validity.set(slot, run.count);
      if (job.map_key && !valid) kernel::report(job.status, kernel::kNullMapKey);
      if (job.fixed_size && valid && child_rule.depth == rule.depth) {
        kernel::report(job.status, kernel::kBadListOffsets);
      }
      for (uint32_t i = 0; job.offsets.data && i < run.count; i++) {
        set(job.offsets, slot + i * own, child + i * children);
        if (own > 1) pad(job.offsets, slot + i * own, child + i * children, own, children);
      }
    }
    slot += run.count * own;
    child += run.count * children;
  });
  validity.flush();
}

// Returns the first slot of this thread's levels under some rules, and moves *next past the
// block's.
__device__ uint64_t first_slot(const Runs& runs, const Rule* rules, uint64_t* next) {
  uint64_t made = 0;
  runs.each([&](const Run& run) { made += uint64_t{run.count} * slots(rules[run.def], run.rep); });
  const auto scan = kernel::block_scan<kThreads>(made);
  const uint64_t first = *next + scan.before;
  *next += scan.total;
  return first;
}

}  // namespace build

extern "C" __global__ void __launch_bounds__(kThreads, 2)
    nesting_build(const BuildJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const BuildJob& job) {
    const Rule* child_rules = job.rules + job.levels.max_def + 1;
    uint64_t next_slot = job.slot, next_child = job.child;
    each_tile(job.levels, job.from, job.to, [&](const Runs& runs) {
      const uint64_t slot = build::first_slot(runs, job.rules, &next_slot);
      const uint64_t child =
          job.offsets.data ? build::first_slot(runs, child_rules, &next_child) : 0;
      build::write(job, runs, slot, child);
    });
    if (job.last && job.offsets.data && threadIdx.x == 0) set(job.offsets, next_slot, next_child);
  });
}

}  // namespace nesting
