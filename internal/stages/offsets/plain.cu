// The kernel of plain.go. A warp takes a page. If the page was split, only its check is left.
#include "stages/offsets/chain.cuh"

namespace offsets {
namespace plain {

// Checks a chain by its last link: each of the others ends where one starts, inside the page.
__device__ inline kernel::Code check(const kernel::Page& page, const uint32_t* offsets,
                                     uint32_t links) {
  if (links > 0) {
    const uint32_t at = offsets[links - 1] + kPrefixSize * (links - 1);
    const uint32_t left = page.size - at;
    if (left < kPrefixSize) return kernel::kTruncatedPrefix;
    const uint32_t length = kernel::load32(page.data + at);
    if (length > INT32_MAX) return kernel::kNegativeLength;
    if (length > left - kPrefixSize) return kernel::kLengthPastEnd;
  }
  return links < page.values ? kernel::kTooFewValues : kernel::kOK;
}

__device__ inline void measure(const Job& job, chain::Buffer (&buffers)[2]) {
  const kernel::Page page = *job.page;
  if (page.code != kernel::kOK) return;
  const Segment last = job.segments ? job.segments[job.segment_count - 1]
                                    : chain::follow(page, 0, page.size, 0, job.offsets, buffers);
  const uint32_t links = min(last.first + last.count, page.values);
  __syncwarp();
  if (kernel::lane_id() == 0) {
    job.offsets[0] = 0;
    job.page->code = check(page, job.offsets, links);
    job.page->bytes = job.offsets[links];
  }
}

}  // namespace plain

extern "C" __global__ void __launch_bounds__(kThreads)
    offsets_plain(const Job* jobs, uint32_t count) {
  chain::warp_per_job(jobs, count,
                      [](const Job& job, auto& buffers) { plain::measure(job, buffers); });
}

}  // namespace offsets
