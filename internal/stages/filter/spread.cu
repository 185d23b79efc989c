// Lists or copies the elements of chosen runs, one thread to an element. See spread.go.
#include "stages/filter/filter.cuh"

namespace filter {

struct SpreadJob {
  Runs runs;
  const uint8_t* ends;
  const uint8_t* data;
  uint8_t* out;
  uint64_t from;
  uint64_t to;
};

namespace spread {

// Returns the run that holds an element, given that it is one of [low, high].
__device__ uint32_t find(const Runs& result, uint64_t element, uint32_t low, uint32_t high) {
  if (!result.offsets) return element / result.width;
  while (low < high) {
    const uint32_t middle = high - (high - low) / 2;
    if (run_offset(result, middle) <= element) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

__device__ void fill(const SpreadJob& job) {
  const Runs result = {job.ends, nullptr, job.runs.count, job.runs.count, job.runs.width};
  const uint32_t last = find(result, job.to - 1, 0, result.count - 1);
  uint32_t run = find(result, job.from, 0, last);
  for (uint64_t at = job.from + threadIdx.x; at < job.to; at += kThreads) {
    run = find(result, at, run, last);
    const uint64_t from = run_offset(job.runs, run) + (at - run_offset(result, run));
    if (job.data) {
      job.out[at] = job.data[from];
    } else {
      reinterpret_cast<uint32_t*>(job.out)[at] = from;
    }
  }
}

}  // namespace spread

extern "C" __global__ void __launch_bounds__(kThreads)
    filter_spread(const SpreadJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const SpreadJob& job) { spread::fill(job); });
}

}  // namespace filter
