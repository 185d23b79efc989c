// Where values are, and which slots they go to. See source.go.
#pragma once

#include "device/kernel/bytes.cuh"
#include "device/kernel/kernel.cuh"
#include "device/kernel/warp.cuh"

namespace gather {

constexpr uint32_t kThreads = 256;

struct Source {
  const uint8_t* data;
  const uint32_t* offsets;
  const uint32_t* indices;
  uint64_t size;
  uint32_t entries;
  uint32_t width;
  uint32_t base;
  uint32_t gap;
};

struct Span {
  const uint32_t* present;
  uint64_t first;
  uint64_t from;
  uint64_t to;
  uint32_t value;
};

struct Bytes {
  const uint8_t* data;
  uint32_t size;
};

__device__ inline uint32_t entry(const Source& source, uint32_t value) {
  return source.indices ? source.indices[value] : value;
}

__device__ inline Bytes locate(const Source& source, uint32_t value) {
  const uint64_t e = entry(source, value);
  if (!source.offsets) return {source.data + e * source.width, source.width};
  const uint32_t start = source.offsets[e];
  return {source.data + (start - source.base) + (e + 1) * source.gap,
          source.offsets[e + 1] - start};
}

struct Slot {
  uint64_t index;
  uint32_t value;  // its own, or if it has none the next one
  bool inside;     // it is one of the span's
  bool present;    // it is inside and has a value
};

// Returns the bits of a bitmap's word that are in [from, to).
__device__ inline uint32_t word_within(const uint32_t* bitmap, uint64_t word, uint64_t from,
                                       uint64_t to) {
  const uint64_t start = 32 * word;
  if (start >= to || start + 32 <= from) return 0;
  uint32_t bits = bitmap[word];
  if (start < from) bits &= ~0u << (from - start);
  if (start + 32 > to) bits &= ~0u >> (start + 32 - to);
  return bits;
}

// Calls visit(slot) for each slot of a span. A warp's lanes call it together, for the 32 slots of
// one bitmap word, so stores coalesce and a ballot makes a whole word.
template <typename Visit>
__device__ __forceinline__ void each_slot(const Span& span, Visit visit) {
  const uint32_t lane = kernel::lane_id();
  if (!span.present) {
#pragma unroll 4
    for (uint64_t word = span.from / 32 + kernel::warp_id(); 32 * word < span.to;
         word += kThreads / kernel::kWarpSize) {
      const uint64_t index = 32 * word + lane;
      const bool inside = index >= span.from && index < span.to;
      visit(Slot{index, static_cast<uint32_t>(span.value + index - span.first), inside, inside});
    }
    return;
  }

  uint32_t skipped = 0;
  for (uint64_t word = span.first / 32 + threadIdx.x; 32 * word < span.from; word += kThreads) {
    skipped += __popc(word_within(span.present, word, span.first, span.from));
  }
  uint32_t next = span.value + kernel::block_sum<kThreads>(skipped);

  // Each thread ranks one word, and then its warp goes through its 32 words.
  for (uint64_t tile = span.from / 32; 32 * tile < span.to; tile += kThreads) {
    const uint32_t own_bits = word_within(span.present, tile + threadIdx.x, span.from, span.to);
    const auto scan = kernel::block_scan<kThreads>(static_cast<uint32_t>(__popc(own_bits)));
    const uint64_t first_word = tile + threadIdx.x - lane;
    for (uint32_t i = 0; i < kernel::kWarpSize && 32 * (first_word + i) < span.to; i++) {
      const uint32_t bits = __shfl_sync(kernel::kAllLanes, own_bits, i);
      const uint32_t before = next + __shfl_sync(kernel::kAllLanes, scan.before, i);
      const uint64_t index = 32 * (first_word + i) + lane;
      visit(Slot{index, before + __popc(bits & ((1u << lane) - 1)),
                 index >= span.from && index < span.to, (bits >> lane & 1) != 0});
    }
    next += scan.total;
  }
}

}  // namespace gather
