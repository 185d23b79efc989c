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
};

namespace widen {

// Returns whether the product fits.
__device__ bool multiply(const WidenJob& job, const uint8_t* value, uint8_t* result) {
  uint64_t word = 0, product = 0, carry = 0;
  for (uint32_t at = 0;; at += 8) {
    if (at < job.src_width) {
      word = load(value + at, job.src_width, job.src_kind);
    } else {
      word = job.src_kind == kUnsigned ? 0 : static_cast<int64_t>(word) >> 63;
    }
    const uint64_t sign = static_cast<int64_t>(product) >> 63;
    const __uint128_t sum = static_cast<__uint128_t>(word) * job.factor + carry;
    product = sum;
    carry = sum >> 64;
    if (at >= job.out_width) return product == sign;
    store(result + at, job.out_width, product);
    if (job.out_width == 4 && static_cast<int64_t>(product) != static_cast<int32_t>(product)) {
      return false;
    }
  }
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
    *reinterpret_cast<double*>(result) = number;
  } else if (job.factor == 1 && job.out_width <= 8) {
    store(result, job.out_width, number);
  } else if (!multiply(job, value, result)) {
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
