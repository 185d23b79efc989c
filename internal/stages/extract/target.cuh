// Converts a VARIANT's value to an Arrow type. See target.go.
#pragma once

#include "stages/extract/value.cuh"

namespace extract {

enum Form : uint32_t {
  kBits = 0,
  kIntegers = 1,
  kFloats = 2,
  kStrings = 3,
  kCopies = 4,
};

struct Magnitude {
  uint64_t low;
  uint64_t high;
};

struct Target {
  Magnitude most;
  Magnitude least;
  uint32_t takes;
  Form form;
  uint32_t width;
  uint32_t scale;
  uint32_t day_scale;
  bool strict;
};

namespace conversion {

using Wide = unsigned __int128;

__device__ inline Wide joined(Magnitude m) { return Wide{m.high} << 64 | m.low; }

// Returns a number's bytes, with their sign extended.
__device__ inline Wide bits_of(Span bytes) {
  if (bytes.size == sizeof(Wide)) return joined({bytes.number(0, 8), bytes.number(8, 8)});
  const uint32_t unused = 64 - 8 * bytes.size;
  return static_cast<int64_t>(bytes.number(0, bytes.size) << unused) >> unused;
}

// An exact number. Times count seconds.
struct Number {
  Wide magnitude;
  uint32_t scale;
  bool negative;

  __device__ Number(const Value& value, const Target& target) : scale(value.scale) {
    const Wide bits = bits_of(value.bytes);
    negative = bits >> 127;
    magnitude = negative ? -bits : bits;
    if (value.type == kDate) magnitude *= target.day_scale;
    if (value.type == kMicros || value.type == kLocalMicros || value.type == kTime) scale = 6;
    if (value.type == kNanos || value.type == kLocalNanos) scale = 9;
  }

  // Reports whether the number has a scale exactly.
  __device__ bool rescale(uint32_t wanted) {
    for (; scale < wanted; scale++, magnitude *= 10) {
      if (magnitude >> 64 > ~uint64_t{0} / 10 - 1) return false;
    }
    for (; scale > wanted; scale--, magnitude /= 10) {
      if (magnitude % 10 != 0) return false;
    }
    return true;
  }

  // For a width of 4 the result rounds to the nearest float.
  __device__ double nearest(uint32_t width) const {
    constexpr uint64_t kExact = uint64_t{1} << 53;
    Wide rest = magnitude, divisor = 1;
    for (uint32_t i = 0; i < scale; i++) divisor *= 10;
    if (rest == 0) return 0;
    const double sign = negative ? -1 : 1;
    if (rest < kExact && divisor < kExact && (width == 8 || scale == 0)) {
      return sign * static_cast<uint64_t>(rest) / static_cast<uint64_t>(divisor);
    }
    // Long division gives 62 or 63 binary digits, the last of which is set if any later one is.
    int32_t exponent = -62;
    for (; rest >> 126 == 0; exponent--) rest *= 2;
    for (; divisor >> 126 == 0; exponent++) divisor *= 2;
    uint64_t digits = 0;
    for (uint32_t i = 0; i < 63; i++, rest *= 2) {
      digits = 2 * digits + (rest >= divisor);
      if (rest >= divisor) rest -= divisor;
    }
    digits |= rest != 0;
    if (width == 4) {
      digits = digits >> 11 | (digits % (1 << 11) != 0);
      exponent += 11;
    }
    return sign * digits * __longlong_as_double(int64_t{1023 + exponent} << 52);
  }
};

__device__ inline uint64_t float_bits(const Value& value, const Target& target) {
  double f;
  if (value.type == kFloat || value.type == kDouble) {
    const uint64_t bits = value.bytes.number(0, value.bytes.size);
    if (value.bytes.size == target.width) return bits;
    f = value.type == kFloat ? __uint_as_float(bits) : __longlong_as_double(bits);
  } else {
    f = Number(value, target).nearest(target.width);
  }
  if (f != f) return target.width == 4 ? 0x7fc00000 : uint64_t{0x7ff8} << 48;
  return target.width == 4 ? __float_as_uint(static_cast<float>(f)) : __double_as_longlong(f);
}

// Sets a slot's bits for a value of a type that the target takes, and reports whether it fits.
__device__ inline bool convert(const Value& value, const Target& target, Wide& bits) {
  switch (target.form) {
    case kBits:
      bits = value.type != kFalse;
      return true;
    case kFloats:
      bits = float_bits(value, target);
      return true;
    case kStrings:
      bits = joined({reinterpret_cast<uintptr_t>(value.bytes.data), value.bytes.size});
      return true;
    case kCopies:
      bits = bits_of(value.bytes);
      return true;
    default:
      Number n(value, target);
      if (!n.rescale(target.scale)) return false;
      if (n.magnitude > joined(n.negative ? target.least : target.most)) return false;
      bits = n.negative ? -n.magnitude : n.magnitude;
      return true;
  }
}

}  // namespace conversion
}  // namespace extract
