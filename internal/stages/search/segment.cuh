// The shift-and algorithm over the characters of a string. See segment.go in package like.
#pragma once

#include "device/kernel/kernel.cuh"

namespace search {

constexpr uint32_t kOtherRow = 256;
constexpr uint32_t kMaxWords = 128;
constexpr uint32_t kMaxCharacter = 4;  // bytes
constexpr uint32_t kTopBit = 1u << 31;
constexpr uint32_t kNowhere = 0xffffffff;

struct Segment {
  const uint32_t* masks;
  const uint32_t* wide;
  const uint8_t* literal;
  uint32_t length;
  uint32_t wide_count;
};

struct Text {
  const uint8_t* data;
  uint32_t size;
};

__device__ inline uint32_t words(const Segment& segment) { return (segment.length + 31) / 32; }

// Returns the place of a segment's first character in the state.
__device__ inline uint32_t first_place(const Segment& segment) { return -segment.length % 32; }

// Returns how far before a byte to start, to see any occurrence that goes on to there.
__device__ inline uint32_t reach(const Segment& segment) {
  return segment.length * (segment.literal ? 1 : kMaxCharacter);
}

// Passes over a character, and returns its row of masks.
__device__ inline const uint32_t* next_masks(const Segment& segment, Text text, uint32_t* at) {
  uint32_t key = text.data[(*at)++], row = key;
  if (key >= 0xc0 && !segment.literal) {
    const uint32_t announced = key >= 0xf0 ? 4 : key >= 0xe0 ? 3 : 2;
    const uint32_t end = min(*at + announced - 1, text.size);
    while (*at < end && (text.data[*at] & 0xc0) == 0x80) key = key << 8 | text.data[(*at)++];
  }
  if (key >= kOtherRow) {
    row = kOtherRow;
    for (uint32_t low = 0, high = segment.wide_count; low < high;) {
      const uint32_t middle = (low + high) / 2, other = segment.wide[middle];
      if (other == key) row = kOtherRow + 1 + middle;
      if (other < key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
  }
  return segment.masks + row * words(segment);
}

// Returns the end of the occurrence that a text starts with, or kNowhere.
__device__ inline uint32_t starts(const Segment& segment, Text text) {
  uint32_t at = 0;
  for (uint32_t place = first_place(segment); place < 32 * words(segment); place++) {
    if (at == text.size) return kNowhere;
    if (!(next_masks(segment, text, &at)[place / 32] >> (place % 32) & 1)) return kNowhere;
  }
  return at;
}

// Returns the end of the first occurrence whose last character has a byte in [from, to), or
// kNowhere. A state of over one word is too large for registers, so it has kernels of its own.
template <uint32_t kWords>
__device__ inline uint32_t find(const Segment& segment, Text text, uint32_t from, uint32_t to) {
  uint32_t state[kWords];
  uint32_t active = 1;  // The words above these count as zeros.
  state[0] = 0;
  const uint32_t count = kWords == 1 ? 1 : words(segment);
  for (uint32_t at = from - min(from, reach(segment)); at < to;) {
    const uint32_t* masks = next_masks(segment, text, &at);
    uint32_t carry = 1u << first_place(segment), top = 0;
    for (uint32_t i = 0; i < count && i <= active; i++) {
      const uint32_t old = i < active ? state[i] : 0;
      state[i] = (old << 1 | carry) & masks[i];
      carry = old >> 31;
      if (state[i]) top = i;
    }
    active = top + 1;
    if (active == count && state[count - 1] >= kTopBit && at > from) return at;
  }
  return kNowhere;
}

// Reports whether a text ends with an occurrence. That has a known number of characters, so it
// is enough to find where the last so many start.
__device__ inline bool ends(const Segment& segment, Text text) {
  const uint32_t from = text.size - min(text.size, reach(segment));
  uint32_t characters = 0, at = from;
  for (; at < text.size; characters++) next_masks(segment, text, &at);
  for (at = from; characters > segment.length; characters--) next_masks(segment, text, &at);
  return starts(segment, {text.data + at, text.size - at}) != kNowhere;
}

}  // namespace search
