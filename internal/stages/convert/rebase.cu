// Moves dates and timestamps to the Gregorian calendar, one thread to a slot. See rebase.go.
#include "stages/convert/convert.cuh"

namespace convert {

constexpr int64_t kFirstGregorianDay = -141427;
constexpr int64_t kJulianMarchOfZero = -719470;
constexpr int64_t kDaysInFourYears = 1461;
constexpr uint32_t kNanosPerDayZeros = 16;

struct RebaseJob {
  uint8_t* values;
  kernel::Code* status;
  int64_t per_day;
  int64_t earliest_day;
  uint64_t from;
  uint64_t to;
  uint32_t width;
};

namespace rebase {

__device__ int64_t floor_divide(int64_t n, int64_t divisor) {
  return n / divisor - (n % divisor < 0);
}

__device__ void slot(const RebaseJob& job, uint8_t* at) {
  auto* const wide = job.width == 16 ? reinterpret_cast<__int128_t*>(at) : nullptr;
  const __int128_t value = wide ? *wide : static_cast<int64_t>(load(at, job.width, kSigned));
  if (value >= 0) return;
  const uint32_t zeros = wide ? kNanosPerDayZeros : 0;
  const int64_t day = floor_divide(value >> zeros, job.per_day >> zeros);
  if (day < job.earliest_day) {
    kernel::report(job.status, kernel::kValueOutOfRange);
  } else if (day < kFirstGregorianDay) {
    const int64_t year = floor_divide(4 * (day - kJulianMarchOfZero) + 3, kDaysInFourYears);
    const int64_t days = 2 - floor_divide(year, 100) + floor_divide(year, 400);
    const __int128_t moved = value + days * job.per_day;
    if (wide) {
      *wide = moved;
    } else {
      store(at, job.width, moved);
    }
  }
}

}  // namespace rebase

extern "C" __global__ void __launch_bounds__(kThreads)
    convert_rebase(const RebaseJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const RebaseJob& job) {
    for (uint64_t i = job.from + threadIdx.x; i < job.to; i += kThreads) {
      rebase::slot(job, job.values + i * job.width);
    }
  });
}

}  // namespace convert
