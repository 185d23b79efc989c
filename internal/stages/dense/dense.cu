// Writes columns of numbers as the elements of tensors, a thread to each element. See dense.go.
#include <string.h>

#include "device/kernel/bytes.cuh"
#include "device/kernel/kernel.cuh"
#include "device/kernel/warp.cuh"

namespace dense {

constexpr uint32_t kThreads = 256;

struct Level {
  const uint8_t* validity;
  const uint8_t* offsets;
  uint64_t own;
  uint64_t size;
  uint32_t width;
};

struct Lengths {
  uint64_t least;
  uint64_t most;
};

struct MeasureJob {
  Level level;
  Lengths* out;
  uint64_t from;
  uint64_t to;
};

enum Kind : uint32_t {
  kBit = 0,
  kSigned = 1,
  kUnsigned = 2,
  kFloat = 3,
  kPresent = 4,
};

struct WriteJob {
  const Level* levels;
  const uint8_t* validity;
  const uint8_t* values;
  uint8_t* out;
  uint64_t from;
  uint64_t to;
  uint64_t row_size;
  uint64_t stride;
  uint64_t fill;
  uint64_t divisor;
  uint32_t depth;
  Kind kind;
  uint32_t width;
  uint32_t out_width;
};

namespace writing {

template <typename To, typename From>
__device__ inline To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

__device__ inline bool is_set(const uint8_t* bitmap, uint64_t i) {
  return bitmap == nullptr || (bitmap[i / 8] >> i % 8 & 1);
}

// Returns where list i starts, which is where the one before it ends.
__device__ inline uint64_t start(const Level& level, uint64_t i) {
  if (level.offsets == nullptr) return i * level.own;
  return level.width == 4 ? reinterpret_cast<const uint32_t*>(level.offsets)[i]
                          : reinterpret_cast<const uint64_t*>(level.offsets)[i];
}

__device__ inline Lengths merge(Lengths a, Lengths b) {
  return {a.least < b.least ? a.least : b.least, a.most > b.most ? a.most : b.most};
}

// Moves `slot` from a row to the number at a place in it, and reports whether there is one.
__device__ inline bool locate(const WriteJob& job, uint64_t& slot, uint64_t place) {
  uint64_t inner = job.row_size;
  for (uint32_t i = 0; i < job.depth; i++) {
    const Level level = job.levels[i];
    inner /= level.size;
    const uint64_t first = start(level, slot), at = place / inner;
    if (!is_set(level.validity, slot) || first + at >= start(level, slot + 1)) return false;
    slot = first + at;
    place %= inner;
  }
  return is_set(job.validity, slot);
}

// Returns a number of up to 8 bytes, extended to that.
__device__ inline uint64_t load(const WriteJob& job, uint64_t slot) {
  if (job.kind == kPresent) return 1;
  if (job.kind == kBit) return is_set(job.values, slot);
  const uint32_t shift = 64 - 8 * job.width;
  const uint64_t high = kernel::load64(job.values + slot * job.width, job.width) << shift;
  return job.kind == kSigned ? static_cast<int64_t>(high) >> shift : high >> shift;
}

__device__ inline double wide_decimal(const uint8_t* p, uint32_t count) {
  uint64_t limbs[4];
  const bool negative = p[8 * count - 1] >> 7;
  for (uint32_t i = 0, carry = 1; i < count; i++) {
    limbs[i] = kernel::load64(p + 8 * i);
    if (negative) limbs[i] = ~limbs[i] + carry;
    carry &= limbs[i] == 0;
  }
  double x = 0;
  for (uint32_t i = count; i-- > 0;) x = x * 0x1p64 + static_cast<double>(limbs[i]);
  return negative ? -x : x;
}

__device__ inline double half(uint64_t bits) {
  const uint64_t sign = bits >> 15 << 63, rest = (bits & 0x7fff) << 42;
  if ((bits >> 10 & 31) == 31) return bit_cast<double>(sign | uint64_t{0x7ff} << 52 | rest);
  return bit_cast<double>(sign | rest) * 0x1p1008;  // the difference of the exponents' biases
}

__device__ inline double real(const WriteJob& job, uint64_t slot) {
  if (job.width > 8) return wide_decimal(job.values + slot * job.width, job.width / 8);
  const uint64_t bits = load(job, slot);
  if (job.kind == kSigned) return static_cast<double>(static_cast<int64_t>(bits));
  if (job.kind != kFloat) return static_cast<double>(bits);
  if (job.width == 2) return half(bits);
  return job.width == 4 ? bit_cast<float>(static_cast<uint32_t>(bits)) : bit_cast<double>(bits);
}

__device__ inline uint64_t number(const WriteJob& job, uint64_t slot) {
  if (job.divisor == 0) return load(job, slot);
  const double x = real(job, slot) / bit_cast<double>(job.divisor);
  return job.out_width == 4 ? bit_cast<uint32_t>(static_cast<float>(x)) : bit_cast<uint64_t>(x);
}

template <typename T>
__device__ inline void tile(const WriteJob& job) {
  for (uint64_t element = job.from + threadIdx.x; element < job.to; element += kThreads) {
    const uint64_t row = element / job.row_size, place = element % job.row_size;
    uint64_t slot = row;
    const uint64_t bits = locate(job, slot, place) ? number(job, slot) : job.fill;
    reinterpret_cast<T*>(job.out)[row * job.stride + place] = static_cast<T>(bits);
  }
}

}  // namespace writing

extern "C" __global__ void __launch_bounds__(kThreads)
    dense_measure(const MeasureJob* jobs, uint32_t count) {
  __shared__ Lengths parts[kThreads];
  kernel::block_per_job(jobs, count, [&](const MeasureJob& job) {
    Lengths own = {~uint64_t{0}, 0};
    for (uint64_t i = job.from + threadIdx.x; i < job.to; i += kThreads) {
      const uint64_t length = writing::start(job.level, i + 1) - writing::start(job.level, i);
      if (writing::is_set(job.level.validity, i)) own = writing::merge(own, {length, length});
    }
    parts[threadIdx.x] = own;
    for (uint32_t half = kThreads / 2; half > 0; half /= 2) {
      __syncthreads();
      if (threadIdx.x < half) {
        parts[threadIdx.x] = writing::merge(parts[threadIdx.x], parts[threadIdx.x + half]);
      }
    }
    if (threadIdx.x == 0) *job.out = parts[0];
  });
}

extern "C" __global__ void __launch_bounds__(kThreads)
    dense_write(const WriteJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const WriteJob& job) {
    switch (job.out_width) {
      case 1:
        return writing::tile<uint8_t>(job);
      case 2:
        return writing::tile<uint16_t>(job);
      case 4:
        return writing::tile<uint32_t>(job);
      default:
        return writing::tile<uint64_t>(job);
    }
  });
}

}  // namespace dense
