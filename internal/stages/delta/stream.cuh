// The sibling of stream.go: a block decodes a DELTA_BINARY_PACKED stream, a tile at a time.
//
// The blocks' headers form a chain. Every thread walks all of it, so all of them agree on each
// branch and on each fault, and a thread unpacks its own group of deltas from the miniblock that it
// saw go by.
#pragma once

#include "device/kernel/bytes.cuh"
#include "device/kernel/kernel.cuh"
#include "device/kernel/warp.cuh"

namespace delta {

constexpr uint32_t kThreads = 128;
constexpr uint32_t kGroupSize = 8;
constexpr uint32_t kMaxWidth = 64;

namespace stream {

constexpr uint32_t kTileSize = kThreads * kGroupSize;
// Blocks on a multiprocessor. For more, the compiler spills a stream's state on some GPUs.
constexpr uint32_t kLeastResident = 6;

// One thread's consecutive elements of a tile. They lie in one miniblock and start on a byte.
template <typename T>
using Group = T[kGroupSize];

// Reads headers through shared memory, since each link of a chain would otherwise wait for device
// memory. The miniblocks between them reach the cache on the way.
class Window {
 public:
  __device__ Window(const uint8_t* data, uint32_t size)
      : vectors_(kernel::align_down<uint4>(data)),
        skew_(kernel::misalignment<uint4>(data)),
        end_(size + skew_) {}

  // All threads must ask for the same byte, inside the data.
  __device__ uint8_t byte(uint32_t at) {
    __shared__ uint4 held[kSize / sizeof(uint4)];
    at += skew_;
    if (at - begin_ >= kSize) {
      begin_ = at - at % sizeof(uint4);
      __syncthreads();
#pragma unroll
      for (uint32_t row = 0; row < kSize / sizeof(uint4); row += kThreads) {
        const uint32_t from = begin_ / sizeof(uint4) + row + threadIdx.x;
        if (from * sizeof(uint4) < end_) held[row + threadIdx.x] = vectors_[from];
      }
      __syncthreads();
    }
    return reinterpret_cast<const uint8_t*>(held)[at - begin_];
  }

 private:
  static constexpr uint32_t kSize = 2 * kThreads * sizeof(uint4);

  const uint4* vectors_;
  uint32_t skew_, end_;
  uint32_t begin_ = 0 - kSize;  // holds nothing
};

// Replaces each element of a tile with `carry` plus the elements before it, and adds all to
// `carry`.
template <typename T>
__device__ inline void scan_tile(Group<T>& group, T& carry) {
  T sum = 0;
#pragma unroll
  for (T& element : group) {
    const T before = sum;
    sum += element;
    element = before;
  }
  const kernel::Scan<T> scan = kernel::block_scan<kThreads>(sum);
#pragma unroll
  for (T& element : group) element += carry + scan.before;
  carry += scan.total;
}

// Writes the first `count` elements of a tile, through shared memory so that the stores coalesce.
template <typename T>
__device__ inline void store_tile(T* out, uint32_t count, const Group<T>& group) {
  __shared__ T groups[kThreads][kGroupSize + 1];  // padded against bank conflicts
#pragma unroll
  for (uint32_t i = 0; i < kGroupSize; i++) groups[threadIdx.x][i] = group[i];
  __syncthreads();
#pragma unroll
  for (uint32_t row = 0; row < kTileSize; row += kThreads) {
    const uint32_t i = row + threadIdx.x;
    if (i < count) out[i] = groups[i / kGroupSize][i % kGroupSize];
  }
  __syncthreads();
}

// All threads of a block must make the same calls. The first fault stays in code().
template <typename T>
class Stream {
 public:
  // Reads the header of a stream that must hold `values`, at least one.
  __device__ Stream(const uint8_t* data, uint32_t size, uint32_t values)
      : data_(data), size_(size), window_(data, size) {
    const uint64_t block_size = varint();
    const uint64_t miniblocks = varint();
    const uint64_t count = varint();
    value_ = zigzag();
    if (block_size == 0 || miniblocks == 0 || (block_size | miniblocks | count) > INT32_MAX) {
      fail(kernel::kBadDelta);
      return;
    }
    miniblocks_ = miniblocks;
    miniblock_size_ = static_cast<uint32_t>(block_size) / miniblocks_;
    deltas_ = count - 1;
    if (miniblock_size_ * miniblocks_ != block_size || miniblock_size_ % kGroupSize != 0) {
      fail(kernel::kBadDelta);
    }
    if (count < values) fail(kernel::kTooFewValues);
  }

  __device__ kernel::Code code() const { return code_; }

  // Ignores all but the first values.
  __device__ void limit(uint32_t values) { deltas_ = values - 1; }

  // Gives each thread its group of the next tile of values. Those past the last are arbitrary.
  __device__ void decode_tile(Group<T>& group) {
    const uint32_t mine = decoded_ + threadIdx.x * kGroupSize;
    decoded_ += kTileSize;
    Miniblock home = last_;
    while (last_.end < decoded_ && next()) {
      if (last_.begin <= mine) home = last_;
    }
    unpack(group, home, mine);
    scan_tile(group, value_);
  }

  // Writes the next `count` values.
  __device__ void decode(T* out, uint32_t count) {
    for (uint32_t done = 0; done < count && code_ == kernel::kOK; done += kTileSize) {
      Group<T> group;
      decode_tile(group);
      store_tile(out + done, count - done, group);
    }
  }

  // Walks to the end of the stream, in at most a step for each byte, and returns its size.
  __device__ uint32_t finish() {
    while (next()) continue;
    return at_;
  }

 private:
  struct Miniblock {
    uint32_t begin, end;  // of its deltas, among the stream's
    uint32_t at, width;
    T least;
  };

  __device__ void fail(kernel::Code code) {
    if (code_ == kernel::kOK) code_ = code;
  }

  __device__ uint64_t varint() {
    uint64_t value = 0;
    for (uint32_t shift = 0; at_ < size_; shift += 7) {
      const uint8_t byte = window_.byte(at_++);
      if (shift == 63 && byte > 1) {
        fail(kernel::kBadDelta);
        return 0;
      }
      value |= uint64_t{byte & 0x7fu} << shift;
      if (byte < 0x80) return value;
    }
    fail(kernel::kTooFewValues);
    return 0;
  }

  __device__ T zigzag() {
    const uint64_t value = varint();
    return static_cast<T>(value >> 1 ^ (0 - (value & 1)));
  }

  __device__ bool next_block() {
    least_ = zigzag();
    if (size_ - at_ < miniblocks_) fail(kernel::kTooFewValues);
    if (code_ != kernel::kOK) return false;
    width_at_ = at_;
    widths_end_ = at_ += miniblocks_;
    return true;
  }

  // Moves last_ to the next miniblock, or returns false at the end or at a fault.
  __device__ bool next() {
    if (code_ != kernel::kOK || last_.end == deltas_) return false;
    if (width_at_ == widths_end_ && !next_block()) return false;
    const uint32_t width = window_.byte(width_at_++);
    const uint32_t count = min(deltas_ - last_.end, miniblock_size_);
    uint64_t size = uint64_t{miniblock_size_ / 8} * width;
    if (width > kMaxWidth) fail(kernel::kBadBitWidth);
    if (size > size_ - at_) {  // fine if only padding is missing
      size = size_ - at_;
      if (uint64_t{count} * width > 8 * size) fail(kernel::kTooFewValues);
    }
    if (code_ != kernel::kOK) return false;
    last_ = {last_.end, last_.end + count, at_, width, least_};
    at_ += size;
    return true;
  }

  // Loads the group that starts at delta `first`, with zeros for deltas past the miniblock's end.
  __device__ void unpack(Group<T>& group, const Miniblock& from, uint32_t first) const {
    const uint32_t count = from.end - min(first, from.end);
    const uint32_t at = from.at + (first - from.begin) / 8 * from.width;
#pragma unroll
    for (uint32_t i = 0; i < kGroupSize; i++) {
      group[i] = i < count ? from.least + load(data_ + at, i * from.width, from.width) : 0;
    }
  }

  __device__ static T load(const uint8_t* data, uint32_t bit, uint32_t width) {
    if (width == 0) return 0;
    const uint32_t low = kernel::load_bits(data, bit, min(width, 32u));
    if (sizeof(T) == sizeof low || width <= 32) return low;
    return static_cast<T>(uint64_t{kernel::load_bits(data, bit + 32, width - 32)} << 32 | low);
  }

  const uint8_t* data_;
  uint32_t size_;
  Window window_;
  uint32_t at_ = 0;  // the first byte that has not been read
  kernel::Code code_ = kernel::kOK;

  uint32_t miniblocks_ = 0, miniblock_size_ = 0, deltas_ = 0;

  T least_ = 0;
  uint32_t width_at_ = 0, widths_end_ = 0;  // of this block's miniblocks to come
  Miniblock last_ = {};

  uint32_t decoded_ = 0;  // values in the tiles so far
  T value_;               // the first of the next tile
};

}  // namespace stream
}  // namespace delta
