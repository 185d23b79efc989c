// Lets many thread blocks write one large page. See split.go.
#pragma once

#include "device/kernel/warp.cuh"
#include "stages/decompress/block.cuh"
#include "stages/zstd/task.cuh"

namespace zstd {

constexpr uint32_t kPartSize = 32 << 10;

struct PartJob {
  Task task;
  uint32_t begin;
  uint32_t part;

  // Returns how many cells the stretch has.
  __device__ uint32_t size() const {
    const uint32_t placed = task.progress().placed;
    return min(placed - min(begin, placed), task.stretch_size);
  }
};

namespace split {

using kernel::kWarpSize;

// A cell below kLink is a byte. Any other is kLink plus the number of an earlier cell.
constexpr uint32_t kLink = 256;

// Tells each listed block where its output starts.
__device__ inline void place(const Task& task) {
  Progress& progress = task.progress();
  if (progress.failed) return;
  Output output = {};
  for (uint32_t i = 0; i < progress.listed; i++) {
    Block& block = task.blocks()[i];
    if (!block.begin(output, task.dst_size)) return;  // zstd_write finds that fault too.
    block.start = output;
    block.end(output);
  }
  progress.placed = output.written;
}

// Returns the first number below count for which a condition holds, or count. It holds for all
// those after it.
template <typename Condition>
__device__ inline uint32_t first_where(uint32_t count, Condition holds) {
  uint32_t low = 0;
  while (low < count) {
    const uint32_t middle = (low + count) / 2;
    if (holds(middle)) {
      count = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

// Gives one thread the cells of ascending positions, which are placed.
class Linker {
 public:
  __device__ Linker(const Task& task, uint32_t begin) : task_(task), begin_(begin) {}

  __device__ uint32_t cell(uint32_t position) {
    if (position >= block_end_) seek(position);
    const uint32_t at = position - block_.start.written;
    while (own_.end() <= at) {
      before_ = own_;
      own_ = block_.sums_before(sequences_, ++through_);
    }
    const uint32_t match_start = own_.literals + before_.matches;
    if (at < match_start) return literals_[block_.is_one_byte() ? 0 : at - before_.matches];

    const uint32_t offset = block_.start.repeats.resolve(own_.offset);
    if (!block_.is_valid_offset(block_.start, offset, match_start)) {
      atomicOr(&task_.progress().failed, 1u);
      return 0;
    }
    // A match that overlaps itself repeats the offset bytes before it.
    const uint32_t into = at - match_start;
    const uint32_t source = position - offset - (into < offset ? 0 : into / offset * offset);
    return source < begin_ ? task_.dst[source] : kLink + (source - begin_);
  }

 private:
  __device__ void seek(uint32_t position) {
    const Block* blocks = task_.blocks();
    const auto starts_later = [&](uint32_t i) { return blocks[i].start.written > position; };
    block_ = blocks[first_where(task_.progress().listed, starts_later) - 1];
    block_end_ = block_.start.written + block_.size();
    sequences_ = task_.sequences(block_);
    literals_ = task_.decoded_literals(block_);
    through_ = first_where(block_.sequence_count + 1, [&](uint32_t i) {
      return block_.sums_before(sequences_, i).end() > position - block_.start.written;
    });
    before_ = block_.sums_before(sequences_, through_ - 1);
    own_ = block_.sums_before(sequences_, through_);
  }

  const Task& task_;
  const uint32_t begin_;  // of the stretch
  Block block_;
  uint32_t block_end_ = 0;
  const Sequence* sequences_;
  const uint8_t* literals_;
  uint32_t through_;  // the sequences up to and with the one that own_ is of
  Sums before_, own_;
};

// Each warp takes consecutive cells, so that it searches for their sequences once.
__device__ inline void link(const PartJob& job) {
  constexpr uint32_t kPerWarp = kPartSize / (decompress::kThreads / kWarpSize);
  const uint32_t first = job.part * kPartSize + kernel::warp_id() * kPerWarp;
  const uint32_t end = min(first + kPerWarp, job.size());
  Linker linker(job.task, job.begin);
  for (uint32_t i = first + kernel::lane_id(); i < end; i += kWarpSize) {
    job.task.cells()[i] = linker.cell(job.begin + i);
  }
  if (job.part == 0 && threadIdx.x == 0) job.task.progress().taken = 0;
}

// A cell takes over what it links to until it holds a byte. Whatever another thread has left in a
// cell stands for the same byte, so no thread waits, and any order gives the same output. But warps
// take their cells in ascending order: then the cells that are linked to either hold bytes or are
// being shortened too, and a chain of n links takes about log n steps.
__device__ inline void resolve(const PartJob& job) {
  constexpr uint32_t kPerLane = 8;
  volatile uint32_t* cells = job.task.cells();
  const uint32_t size = job.size();
  while (true) {
    uint32_t first = 0;
    if (kernel::lane_id() == 0) first = atomicAdd(&job.task.progress().taken, kPerLane * kWarpSize);
    first = __shfl_sync(kernel::kAllLanes, first, 0);
    if (first >= size) return;
    first += kernel::lane_id();

    uint32_t own[kPerLane], links = 0;
#pragma unroll
    for (uint32_t i = 0; i < kPerLane; i++) {
      own[i] = first + i * kWarpSize < size ? cells[first + i * kWarpSize] : 0;
      links |= own[i];
    }
    while (__any_sync(kernel::kAllLanes, links >= kLink)) {
      uint32_t next[kPerLane];
#pragma unroll
      for (uint32_t i = 0; i < kPerLane; i++)
        next[i] = own[i] < kLink ? own[i] : cells[own[i] - kLink];
      links = 0;
#pragma unroll
      for (uint32_t i = 0; i < kPerLane; i++) {
        if (own[i] >= kLink) cells[first + i * kWarpSize] = next[i];
        links |= own[i] = next[i];
      }
    }
#pragma unroll
    for (uint32_t i = 0; i < kPerLane; i++) {
      if (first + i * kWarpSize < size) job.task.dst[job.begin + first + i * kWarpSize] = own[i];
    }
  }
}

}  // namespace split
}  // namespace zstd
