// Decimals and INT96 timestamps. See convert.go.
#pragma once

#include "stages/gather/source.cuh"

namespace gather {

// A two's-complement integer of one byte or more.
class Integer {
 public:
  __device__ Integer(Bytes bytes, bool big_endian) : bytes_(bytes), big_endian_(big_endian) {}

  // Returns 64 bits, counting from the lowest, of the integer with its sign extended for ever.
  __device__ int64_t word(uint32_t i) const {
    if (8 * i >= bytes_.size) return static_cast<int8_t>(digit(bytes_.size - 1)) >> 7;
    const uint32_t size = min(bytes_.size - 8 * i, 8u), spare = 64 - 8 * size;
    const uint64_t top = big_endian_
                             ? swap(kernel::load64(bytes_.data + bytes_.size - 8 * i - size, size))
                             : kernel::load64(bytes_.data + 8 * i, size) << spare;
    return static_cast<int64_t>(top) >> spare;
  }

  __device__ bool fits(uint32_t width) const {
    if (bytes_.size <= width) return true;
    const uint8_t sign = static_cast<int8_t>(digit(width - 1)) >> 7;
    for (uint32_t i = width; i < bytes_.size; i++) {
      if (digit(i) != sign) return false;
    }
    return true;
  }

 private:
  __device__ uint8_t digit(uint32_t i) const {
    return bytes_.data[big_endian_ ? bytes_.size - 1 - i : i];
  }

  __device__ static uint64_t swap(uint64_t word) {
    return static_cast<uint64_t>(__byte_perm(word, 0, 0x0123)) << 32 |
           __byte_perm(word >> 32, 0, 0x0123);
  }

  Bytes bytes_;
  bool big_endian_;
};

constexpr int64_t kNanosPerDay = 86400000000000;
constexpr int64_t kJulianEpoch = 2440588;
constexpr int64_t kEarliestMicrosDay = -106751991;
constexpr int64_t kWrapDays = 213503982;
constexpr int64_t kWrapNanos = 28909551616000;

// An INT96 as days since 1970, and the nanoseconds after them, which are not negative.
struct SplitInt96 {
  __device__ explicit SplitInt96(const uint8_t* value) : nanos(kernel::load64(value)) {
    const int64_t julian = static_cast<int32_t>(kernel::load32(value + 8));
    days = julian - kJulianEpoch + nanos / kNanosPerDay;
    nanos %= kNanosPerDay;
    if (julian >= kEarliestMicrosDay && julian - kJulianEpoch < kEarliestMicrosDay) {
      days += kWrapDays;
      nanos += kWrapNanos;
    }
    if (nanos < 0) {
      days -= 1;
      nanos += kNanosPerDay;
    }
  }

  int64_t days, nanos;
};

// Converts INT96 values to one unit.
class Clock {
 public:
  __device__ explicit Clock(int64_t unit)
      : unit_(unit), per_day_(kNanosPerDay / unit), last_day_(INT64_MAX / per_day_) {}

  // Returns whether the value fits.
  __device__ bool convert(SplitInt96 time, int64_t* units) const {
    *units = static_cast<uint64_t>(time.days) * per_day_ + time.nanos / unit_;
    return time.days >= -last_day_ - 1 && time.days <= last_day_ && (*units < 0) == (time.days < 0);
  }

 private:
  int64_t unit_, per_day_, last_day_;
};

}  // namespace gather
