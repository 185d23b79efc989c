// Bit streams that are read from their end to their beginning (RFC 8878, 4.1).
#pragma once

#include "device/kernel/bytes.cuh"
#include "stages/zstd/task.cuh"

namespace zstd {

// Returns the position of the highest 1, or -1 for 0.
__device__ inline int32_t high_bit(uint32_t value) { return 31 - __clz(value); }

// Positions count bits from the aligned vector in which a stream begins. A reader may run past the
// beginning, where it finds arbitrary bits, and need only check at last that it stopped at `begin`.
struct BackwardStream {
  static constexpr int32_t kVectorBits = 8 * sizeof(uint4);

  const uint4* vectors;
  int32_t begin;
  int32_t end;  // of the data; below begin if the 1 that marks it is missing

  __device__ BackwardStream(const uint8_t* src, Span span)
      : vectors(kernel::align_down<uint4>(src + span.begin)),
        begin(8 * kernel::misalignment<uint4>(src + span.begin)) {
    const uint32_t last = span.size() > 0 ? src[span.end - 1] : 0;
    end = last != 0 ? begin + 8 * int32_t(span.size() - 1) + high_bit(last) : -1;
  }

  __device__ bool is_valid() const { return end >= begin; }
};

// The next part of a stream in shared memory, from which kBits can be taken without any check.
// Reading is then a load at a position, with no buffer to refill and no branch.
template <int32_t kBits>
class Window {
 public:
  // Loads the bits below a position with kLanes neighbouring lanes, and returns the position of the
  // window's first bit. The whole warp must call it.
  template <int32_t kLanes>
  __device__ int32_t load(const BackwardStream& stream, int32_t position) {
    const int32_t first = (position >> kVectorShift) - (kVectors - 1);
    __syncwarp();
#pragma unroll
    for (int32_t row = 0; row < kVectors; row += kLanes) {
      const int32_t i = row + kernel::lane_id() % kLanes;
      const bool inside = first + i >= 0 && first + i <= stream.end >> kVectorShift;
      if (i < kVectors) vectors_[i] = inside ? stream.vectors[first + i] : uint4{};
    }
    __syncwarp();
    return first * BackwardStream::kVectorBits;
  }

  // Returns the 32 bits below a position in the window.
  __device__ uint32_t below(uint32_t at) const {
    const uint32_t* word = reinterpret_cast<const uint32_t*>(vectors_) + at / 32;
    return __funnelshift_r(word[-1], word[0], at);
  }

  // Returns the 0 to 31 bits below a position in the window.
  __device__ uint32_t below(uint32_t at, uint32_t width) const {
    return __funnelshift_l(below(at), 0, width);
  }

  // How far below the last bit that it takes a reader may look.
  static constexpr int32_t kMargin = 64;

 private:
  static constexpr int32_t kVectorShift = 7;
  static constexpr int32_t kVectors = (kBits + kMargin - 1) / BackwardStream::kVectorBits + 2;

  uint4 vectors_[kVectors];
};

}  // namespace zstd
