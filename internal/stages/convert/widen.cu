// Writes numbers as a type that holds them exactly, one thread to a slot. See widen.go.
#include "stages/convert/convert.cuh"

namespace convert {

struct WidenJob {
  const uint8_t* src;
  uint8_t* out;
  kernel::Code* status;
  uint64_t factor;
  uint64_t from;
  uint64_t to;
  uint32_t src_width;
  uint32_t out_width;
  Number src_kind;
  Number out_kind;
  uint32_t steps;
  uint32_t divisor;
};

constexpr uint64_t kStep = 1000000000000000000;

namespace widen {

// Returns whether the product fits. The result may be the value itself.
__device__ bool multiply(uint8_t* result, uint32_t result_width, const uint8_t* value,
                         uint32_t width, Number kind, uint64_t factor) {
  uint64_t word = 0, product = 0, carry = 0;
  for (uint32_t at = 0;; at += 8) {
    if (at < width) {
      word = load(value + at, width, kind);
    } else {
      word = kind == kUnsigned ? 0 : static_cast<int64_t>(word) >> 63;
    }
    const uint64_t sign = static_cast<int64_t>(product) >> 63;
    const __uint128_t sum = static_cast<__uint128_t>(word) * factor + carry;
    product = sum;
    carry = sum >> 64;
    if (at >= result_width) return product == sign;
    store(result + at, result_width, product);
    if (result_width == 4 && static_cast<int64_t>(product) != static_cast<int32_t>(product)) {
      return false;
    }
  }
}

__device__ bool scale(const WidenJob& job, uint8_t* result, const uint8_t* value) {
  bool fits = multiply(result, job.out_width, value, job.src_width, job.src_kind, job.factor);
  for (uint32_t i = 0; fits && i < job.steps; i++) {
    fits = multiply(result, job.out_width, result, job.out_width, kSigned, kStep);
  }
  return fits;
}

// Returns whether a number has no remainder, and if it loses its unsigned type no top bit.
__device__ bool to_integer(const WidenJob& job, uint8_t* result, int64_t n) {
  if (job.divisor != 0) {
    store(result, job.out_width, n / job.divisor);
    return n % job.divisor == 0;
  }
  store(result, job.out_width, n);
  return job.src_kind == job.out_kind || n >> (8 * job.out_width - 1) == 0;
}

// Returns whether the integer's ones lie within the 53 bits that a double keeps.
__device__ bool to_double(uint8_t* result, uint64_t n, Number kind) {
  const bool negative = kind == kSigned && static_cast<int64_t>(n) < 0;
  const uint64_t magnitude = negative ? 0 - n : n;
  const double rounded = magnitude;
  *reinterpret_cast<double*>(result) = negative ? -rounded : rounded;
  const uint64_t lowest_one = magnitude & (0 - magnitude);
  return magnitude == 0 || magnitude >> 53 < lowest_one;
}

class Format {
 public:
  __device__ explicit Format(uint32_t width)
      : exponent_(width == 2 ? 5 : 8 + 3 * (width == 8)), fraction_(8 * width - 1 - exponent_) {}

  __device__ uint64_t widen(uint64_t value, Format to) const {
    const uint64_t sign = value >> (exponent_ + fraction_), mask = (uint64_t{1} << fraction_) - 1;
    const int highest = (1 << exponent_) - 1;
    const int rebias = (1 << (to.exponent_ - 1)) - (1 << (exponent_ - 1));
    uint64_t fraction = value & mask;
    int exponent = value >> fraction_ & highest;
    if (exponent == highest) {
      exponent = (1 << to.exponent_) - 1;
    } else if (exponent > 0) {
      exponent += rebias;
    } else if (fraction > 0) {
      const int shift = fraction_ + 1 - (64 - __clzll(fraction));
      exponent = rebias + 1 - shift;
      fraction = fraction << shift & mask;
    }
    return (sign << to.exponent_ | exponent) << to.fraction_ | fraction
                                                                   << (to.fraction_ - fraction_);
  }

 private:
  int exponent_, fraction_;
};

__device__ void slot(const WidenJob& job, uint64_t i) {
  const uint8_t* value = job.src + i * job.src_width;
  uint8_t* result = job.out + i * job.out_width;
  const int64_t number = load(value, job.src_width, job.src_kind);
  if (job.src_kind == kFloat) {
    store(result, job.out_width, Format(job.src_width).widen(number, Format(job.out_width)));
  } else if (job.out_kind == kFloat && job.out_width == 4) {
    *reinterpret_cast<float*>(result) = number;
  } else if (job.out_kind == kFloat) {
    if (!to_double(result, number, job.src_kind)) {
      kernel::report(job.status, kernel::kValueOutOfRange);
    }
  } else if (job.factor == 1 && job.steps == 0 && job.out_width <= 8) {
    if (!to_integer(job, result, number)) kernel::report(job.status, kernel::kValueOutOfRange);
  } else if (!scale(job, result, value)) {
    kernel::report(job.status, kernel::kValueOutOfRange);
  }
}

}  // namespace widen

extern "C" __global__ void __launch_bounds__(kThreads)
    convert_widen(const WidenJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const WidenJob& job) {
    for (uint64_t i = job.from + threadIdx.x; i < job.to; i += kThreads) widen::slot(job, i);
  });
}

}  // namespace convert
