// Finds the tokens in a tile. Each token's size gives the start of the next, so one thread would
// take thousands of steps. Instead the block works out, for every position, where a chain that
// passed through it would leave its slice, and then its group of slices. The true chain then takes
// one hop for each group and one for each slice. Nothing is guessed, so no input is slow.
#pragma once

#include "device/kernel/warp.cuh"
#include "stages/decompress/input.cuh"

namespace decompress {

class Chain {
 public:
  // Returns where the first token at or after this thread's slice starts, given the tile's first.
  // The chain may be overwritten after the next barrier.
  template <typename Format>
  __device__ uint32_t find_entry(const Tile& tile, uint32_t begin) {
    find_slice_exits<Format>(tile);
    __syncwarp();
    find_group_exits();
    __syncthreads();
    if (kernel::warp_id() == 0) find_group_entries(begin);
    __syncthreads();
    return find_slice_entry();
  }

 private:
  static constexpr uint32_t kSlice = Tile::kSlice;
  // A group has as many slices as a slice has bytes, so that its threads can swap rows for columns.
  static constexpr uint32_t kGroup = kSlice * kSlice;
  static constexpr uint32_t kGroups = Tile::kSize / kGroup;
  static_assert(kGroups <= kernel::kWarpSize, "each group needs a lane of one warp");

  // Goes backwards, so that the exit from the next token is already known.
  template <typename Format>
  __device__ void find_slice_exits(const Tile& tile) {
    const uint4 slice = tile.slices[threadIdx.x];
    const uint32_t words[] = {slice.x, slice.y, slice.z, slice.w, tile.slices[threadIdx.x + 1].x};
    uint16_t* exits = slice_exits_[threadIdx.x];
#pragma unroll
    for (int32_t i = kSlice - 1; i >= 0; i--) {
      const Head head = Head::within(words[i / 4], words[i / 4 + 1], i % 4);
      const uint32_t next = i + Format::read(tile, threadIdx.x * kSlice + i, head).size;
      exits[i] = next < kSlice ? exits[next] : min(next, Tile::kSize);
    }
  }

  // The same one level up, where a thread takes one column of its group's slices.
  __device__ void find_group_exits() {
    const uint32_t group = threadIdx.x / kSlice, column = threadIdx.x % kSlice;
    const auto* rows = &slice_exits_[group * kSlice];
    uint16_t* exits = group_exits_[group];
#pragma unroll
    for (int32_t row = kSlice - 1; row >= 0; row--) {
      const uint32_t next = row * kSlice + rows[row][column];
      exits[row * kSlice + column] = next < kGroup ? exits[next] : next;
      __syncwarp();
    }
  }

  __device__ void find_group_entries(uint32_t at) {
    uint32_t entry = 0;
#pragma unroll
    for (uint32_t group = 0; group < kGroups; group++) {
      if (group == kernel::lane_id()) entry = at;
      if (at < kGroup) at = group_exits_[group][at];
      at -= kGroup;
    }
    group_entries_[kernel::lane_id()] = entry;
  }

  __device__ uint32_t find_slice_entry() const {
    const uint32_t group = threadIdx.x / kSlice, own_row = threadIdx.x % kSlice;
    const auto* rows = &slice_exits_[group * kSlice];
    uint32_t at = group_entries_[group];
#pragma unroll
    for (uint32_t row = 0; row < kSlice - 1; row++) {
      const uint32_t column = at - row * kSlice;
      if (row < own_row && column < kSlice) at = row * kSlice + rows[row][column];
    }
    return group * kGroup + at;
  }

  // Positions count from the start of their own slice or group. The padding keeps the lanes of a
  // warp in different banks.
  uint16_t slice_exits_[kThreads][kSlice + 2];
  uint16_t group_exits_[kGroups][kGroup + 2 * kSlice];
  uint16_t group_entries_[kernel::kWarpSize];
};

}  // namespace decompress
