// Scans the lengths of chosen strings or lists, one thread to each. See ends.go.
#include "stages/filter/filter.cuh"
#include "stages/nesting/offsets.cuh"

namespace filter {

struct EndsJob {
  Runs runs;
  uint64_t* total;
  uint8_t* out;
  uint64_t start;
  uint32_t from;
  uint32_t to;
};

extern "C" __global__ void __launch_bounds__(kThreads)
    filter_ends(const EndsJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const EndsJob& job) {
    const nesting::Offsets out = {job.out, job.runs.width == 8};
    if (job.out && job.from == 0 && threadIdx.x == 0) set(out, 0, 0);
    uint64_t end = job.start;
    for (uint64_t first = job.from; first < job.to; first += kThreads) {
      const uint64_t i = first + threadIdx.x;
      const uint64_t length = i < job.to ? run_offset(job.runs, i, 1) - run_offset(job.runs, i) : 0;
      const auto scan = kernel::block_scan<kThreads>(length);
      if (job.out && i < job.to) set(out, i + 1, end + scan.before + length);
      end += scan.total;
    }
    if (job.total && threadIdx.x == 0) *job.total = end;
  });
}

}  // namespace filter
