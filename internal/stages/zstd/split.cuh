// Lets many thread blocks write one large page. See split.go.
#pragma once

#include "stages/zstd/execute.cuh"

namespace zstd {

struct StretchJob {
  Task task;
  uint32_t stretch;
};

namespace split {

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

// The blocks that start within one stretch of the output.
struct Stretch {
  uint32_t first, end;   // of those blocks
  uint32_t begin, size;  // of their output

  __device__ explicit Stretch(const StretchJob& job) {
    const uint32_t from = job.stretch * job.task.stretch_size;
    first = first_block_from(job.task, from);
    end = first_block_from(job.task, from + job.task.stretch_size);
    begin = start_of(job.task, first);
    size = start_of(job.task, end) - begin;
  }

 private:
  __device__ static uint32_t placed_blocks(const Task& task) {
    return task.progress().placed > 0 ? task.progress().listed : 0;
  }

  __device__ static uint32_t start_of(const Task& task, uint32_t block) {
    return block < placed_blocks(task) ? task.blocks()[block].start.written
                                       : task.progress().placed;
  }

  __device__ static uint32_t first_block_from(const Task& task, uint32_t position) {
    uint32_t low = 0;
    for (uint32_t high = placed_blocks(task); low < high;) {
      const uint32_t middle = (low + high) / 2;
      if (task.blocks()[middle].start.written < position) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
};

// A cell below kFar is a byte. Any other is kFar plus the number of a cell in an earlier block.
constexpr uint32_t kFar = 256;

// The output of one block, as a batch takes it: see decompress::Bytes.
struct Cells {
  using Element = uint32_t;
  using Cell = uint32_t;
  static constexpr uint32_t kLink = 1u << 31;

  const uint8_t* bytes;  // of the page, which are written up to the stretch
  uint32_t* cells;
  uint32_t stretch_begin, block_begin;

  __device__ uint32_t* at(uint32_t position) const { return cells + (position - stretch_begin); }
  __device__ uint32_t operator[](uint32_t position) const {
    if (position < stretch_begin) return bytes[position];
    return position < block_begin ? kFar + (position - stretch_begin) : *at(position);
  }
};

__device__ inline void link(const StretchJob& job, decompress::BatchOf<Cells>& batch) {
  const Task& task = job.task;
  const Stretch stretch(job);
  for (uint32_t i = stretch.first + task.share; i < stretch.end; i += task.shares) {
    const Block& block = task.blocks()[i];
    const Output start = block.start;
    const Cells cells = {task.dst, task.cells(), stretch.begin, start.written};
    const bool valid = execute::write_block(task, block, start, cells, batch);
    if (!valid && threadIdx.x == 0) atomicOr(&task.progress().failed, 1u);
  }
}

// A cell takes over what it links to until it holds a byte. Whatever another thread has left in a
// cell stands for the same byte, so no thread waits, and any order gives the same output.
__device__ inline void resolve(const StretchJob& job) {
  constexpr uint32_t kInFlight = 4;
  const Task& task = job.task;
  if (task.progress().failed) return;  // Some cells may be unwritten.
  const Stretch stretch(job);
  volatile uint32_t* cells = task.cells();
  constexpr uint32_t kTile = kInFlight * kThreads;
  for (uint32_t first = task.share * kTile + threadIdx.x; first < stretch.size;
       first += task.shares * kTile) {
    uint32_t own[kInFlight], all = 0;
#pragma unroll
    for (uint32_t i = 0; i < kInFlight; i++) {
      all |= own[i] = first + i * kThreads < stretch.size ? cells[first + i * kThreads] : 0;
    }
    while (all >= kFar) {
      uint32_t next[kInFlight];
#pragma unroll
      for (uint32_t i = 0; i < kInFlight; i++)
        next[i] = own[i] < kFar ? own[i] : cells[own[i] - kFar];
      all = 0;
#pragma unroll
      for (uint32_t i = 0; i < kInFlight; i++) {
        if (own[i] >= kFar) cells[first + i * kThreads] = next[i];
        all |= own[i] = next[i];
      }
    }
#pragma unroll
    for (uint32_t i = 0; i < kInFlight; i++) {
      if (first + i * kThreads < stretch.size)
        task.dst[stretch.begin + first + i * kThreads] = own[i];
    }
  }
}

}  // namespace split
}  // namespace zstd
