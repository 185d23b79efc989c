// Copies thousands of short literals and matches at once, whatever format they came from.
//
// Work is divided by bytes of output, so the lengths of the elements do not matter. Output is made
// a window at a time. Each byte of a window has a cell, which starts as the byte itself if that is
// in a literal or an earlier window, and otherwise as a link to the cell that it copies. Cells then
// take over what they link to until all hold bytes. Each round divides the length of every chain of
// links by kHops + 1, so even a run of one byte needs only a few.
#pragma once

#include "device/kernel/warp.cuh"
#include "stages/decompress/block.cuh"

namespace decompress {

// The usual output of a batch: a page's bytes, by their positions.
struct Bytes {
  using Element = uint8_t;
  using Cell = uint16_t;                  // holds an Element or a link
  static constexpr uint32_t kLink = 256;  // a power of two, above any Element

  uint8_t* data;

  __device__ Bytes(uint8_t* data) : data(data) {}
  __device__ uint8_t* at(uint32_t position) const { return data + position; }
  __device__ uint32_t operator[](uint32_t position) const { return data[position]; }
};

// Use: clear, a barrier, add elements from any threads, a barrier, write. Elements are not empty,
// leave no gaps, and are numbered in the order of the output. Positions are in the page's output.
template <typename Out>
class BatchOf {
 public:
  static constexpr uint32_t kMaxElements = 8 * kThreads;
  static constexpr uint32_t kMaxLength = 64 * kThreads;

  // Where the elements go, and the bytes that the literals among them refer to.
  struct Target {
    Out out;          // the page's output, already written up to begin
    uint32_t begin;   // the first element's position
    uint32_t length;  // of all elements; begin + length is below 2^31
    const uint8_t* literals;
    uint32_t literals_size;  // at least 1
  };

  __device__ void clear() {
    for (uint32_t row = threadIdx.x; row < kRows; row += kThreads) rows_[row] = {};
  }

  // Adds the element that starts `start` bytes into the batch, and finds its bytes `distance`
  // behind itself. For a match that is its offset, which the caller checks before write.
  __device__ void add(uint32_t number, uint32_t start, uint32_t distance) {
    distances_[number] = distance;
    atomicOr(&rows_[start / kRow].starts, 1u << start % kRow);
  }

  // Returns the distance that copies literals[at] to a position.
  __device__ static uint32_t literal_distance(uint32_t position, uint32_t at) {
    return position - (kLiterals + at);
  }

  // Also a barrier.
  __device__ void write(const Target& target) {
    count_elements();
    // A warp takes kCells rows of the window, and each of its lanes one column.
    const uint32_t first = kernel::warp_id() * kCells * kRow + kernel::lane_id();
    for (uint32_t window = 0; window < target.length; window += kWindow) {
      const int32_t left = target.length - window - first;
      uint32_t cells[kCells] = {};
      if (left > 0) start_cells(cells, target, window, first);
      resolve(cells, first);
      typename Out::Element* bytes = target.out.at(target.begin + window + first);
#pragma unroll
      for (int32_t i = 0; i < kCells; i++) {
        if (i * kRow < left) bytes[i * kRow] = cells[i];
      }
      __syncthreads();
    }
  }

 private:
  static constexpr int32_t kRow = kernel::kWarpSize;
  static constexpr uint32_t kRows = kMaxLength / kRow;
  static constexpr int32_t kCells = 8;  // for each thread
  static constexpr uint32_t kWindow = kCells * kThreads;
  static constexpr uint32_t kHops = 3;
  // The literals are taken to lie at this position, beyond any output.
  static constexpr uint32_t kLiterals = 1u << 31;
  // A cell below kLink is an element of the output. Any other is kLink plus a byte offset into
  // cells_.
  static constexpr uint32_t kLink = Out::kLink;
  using Cell = typename Out::Cell;

  struct alignas(8) Row {
    uint32_t starts;  // a bit for each position where an element starts
    uint32_t before;  // the elements that start in earlier rows
  };

  __device__ void count_elements() {
    static_assert(kRows == 2 * kThreads);
    Row* pair = &rows_[2 * threadIdx.x];
    const uint32_t first = __popc(pair[0].starts), second = __popc(pair[1].starts);
    const uint32_t before = kernel::block_scan<kThreads>(first + second).before;
    pair[0].before = before;
    pair[1].before = before + first;
    __syncthreads();
  }

  // Cells past the batch's end carry its last element on, which costs less than skipping them.
  __device__ void start_cells(uint32_t (&cells)[kCells], const Target& target, uint32_t window,
                              uint32_t first) const {
    const Row* rows = &rows_[(window + first) / kRow];
    const uint32_t through_lane = ~0u >> (kRow - 1 - kernel::lane_id());
    const uint32_t written = target.begin + window;
    uint32_t sources[kCells];
#pragma unroll
    for (int32_t i = 0; i < kCells; i++) {
      const Row row = rows[i];
      const uint32_t number = row.before + __popc(row.starts & through_lane) - 1;
      sources[i] = written + first + i * kRow - distances_[number];
      cells[i] = kLink + (sources[i] - written) * uint32_t{sizeof(Cell)};
      if (sources[i] >= kLiterals) {
        cells[i] = target.literals[min(sources[i] - kLiterals, target.literals_size - 1)];
      }
    }
#pragma unroll
    for (int32_t i = 0; i < kCells; i++) {
      if (sources[i] < written) cells[i] = target.out[sources[i]];
    }
  }

  __device__ static bool has_link(const uint32_t (&cells)[kCells]) {
    uint32_t all = 0;
#pragma unroll
    for (int32_t i = 0; i < kCells; i++) all |= cells[i];
    return all >= kLink;
  }

  __device__ uint32_t follow(uint32_t link) const {
    const uint8_t* base = reinterpret_cast<const uint8_t*>(cells_);
    return *reinterpret_cast<const Cell*>(base + (link - kLink));
  }

  // Links point backwards, so every chain of them ends at a byte.
  __device__ void resolve(uint32_t (&cells)[kCells], uint32_t first) {
    bool changed = true;
    bool linked = has_link(cells);
    do {
      if (changed) {
#pragma unroll
        for (int32_t i = 0; i < kCells; i++) cells_[first + i * kRow] = cells[i];
      }
      __syncthreads();
      changed = linked;
      if (linked) {
#pragma unroll
        for (uint32_t hop = 0; hop < kHops; hop++) {
#pragma unroll
          for (int32_t i = 0; i < kCells; i++) {
            if (cells[i] >= kLink) cells[i] = follow(cells[i]);
          }
        }
        linked = has_link(cells);
      }
    } while (__syncthreads_or(linked));
  }

  uint32_t distances_[kMaxElements];
  alignas(16) Row rows_[kRows];
  Cell cells_[kWindow];
};

using Batch = BatchOf<Bytes>;

}  // namespace decompress
