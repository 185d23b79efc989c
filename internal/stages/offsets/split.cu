// Lets many warps share a large page. See split.go.
#include "stages/offsets/chain.cuh"

namespace offsets {

struct SegmentJob {
  Job page;
  uint32_t segment;
};

namespace split {

using kernel::kAllLanes;
using kernel::kWarpSize;
using kernel::lane_id;

// Returns where a segment starts in its page, which may be shorter than the host expected.
__device__ inline uint32_t start_of(const Job& job, const kernel::Page& page, uint32_t segment) {
  return min(uint64_t{segment} * job.segment_size, uint64_t{page.size});
}

// Returns where the first link in bytes [begin, end) of a page seems to start, or end.
__device__ inline uint32_t guess_entry(const kernel::Page& page, uint32_t begin, uint32_t end,
                                       chain::Buffer& buffer) {
  const chain::Source source = chain::Source::of(page);
  const uint32_t from = begin + source.skew, stop = end + source.skew;
  for (uint32_t base = from - from % chain::kVectorSize; base < stop; base += tile::kSize) {
    source.fetch(buffer, base);
    __pipeline_wait_prior(0);
    __syncwarp();
    const tile::Tile tile = {buffer.words, min(tile::kSize, stop - base)};
    const uint32_t slice = lane_id() * tile::kSliceSize;
    const uint32_t slice_end = min(slice + tile::kSliceSize, tile.end);
    // The tile starts a little early, so the guess may be a link before `begin`.
    uint32_t at = tile::guess(tile, slice, source.skew);
    while (at < slice_end && base + at < from) at = tile.after(at);
    const uint32_t found = __ballot_sync(kAllLanes, at < slice_end);
    at = __shfl_sync(kAllLanes, at, found ? __ffs(found) - 1 : 0);
    __syncwarp();
    if (found) return base + at - source.skew;
  }
  return end;
}

__device__ inline void guess(const SegmentJob& job, chain::Buffer (&buffers)[2]) {
  const kernel::Page page = *job.page.page;
  if (page.code != kernel::kOK) return;
  const uint32_t begin = start_of(job.page, page, job.segment);
  const uint32_t end = start_of(job.page, page, job.segment + 1);
  const uint32_t entry = begin == 0 ? 0 : guess_entry(page, begin, end, buffers[0]);
  const Segment segment = chain::follow(page, entry, end, 0, nullptr, buffers);
  if (lane_id() == 0) job.page.segments[job.segment] = segment;
}

// Follows the true chain from segment to segment, and numbers their links. The lanes load 32
// segments at once, and then all take the same steps through them.
__device__ inline void confirm(const Job& job, chain::Buffer (&buffers)[2]) {
  const kernel::Page page = *job.page;
  if (page.code != kernel::kOK) return;
  uint32_t at = 0, links = 0;
  for (uint32_t first = 0; first < job.segment_count; first += kWarpSize) {
    const uint32_t count = min(job.segment_count - first, kWarpSize);
    Segment own = lane_id() < count ? job.segments[first + lane_id()] : Segment{};
    for (uint32_t i = 0; i < count; i++) {
      Segment segment = {__shfl_sync(kAllLanes, own.entry, i), __shfl_sync(kAllLanes, own.exit, i),
                         __shfl_sync(kAllLanes, own.count, i), links};
      if (segment.entry != at) {
        segment =
            chain::follow(page, at, start_of(job, page, first + i + 1), links, nullptr, buffers);
      }
      if (lane_id() == i) own = segment;
      at = segment.exit;
      links = min(links + segment.count, page.values);
    }
    if (lane_id() < count) job.segments[first + lane_id()] = own;
  }
}

__device__ inline void record(const SegmentJob& job, chain::Buffer (&buffers)[2]) {
  const kernel::Page page = *job.page.page;
  if (page.code != kernel::kOK) return;
  const Segment segment = job.page.segments[job.segment];
  chain::follow(page, segment.entry, start_of(job.page, page, job.segment + 1), segment.first,
                job.page.offsets, buffers);
}

}  // namespace split

extern "C" __global__ void __launch_bounds__(kThreads)
    offsets_guess(const SegmentJob* jobs, uint32_t count) {
  chain::warp_per_job(jobs, count,
                      [](const SegmentJob& job, auto& buffers) { split::guess(job, buffers); });
}

extern "C" __global__ void __launch_bounds__(kThreads)
    offsets_confirm(const Job* jobs, uint32_t count) {
  chain::warp_per_job(jobs, count,
                      [](const Job& job, auto& buffers) { split::confirm(job, buffers); });
}

extern "C" __global__ void __launch_bounds__(kThreads)
    offsets_record(const SegmentJob* jobs, uint32_t count) {
  chain::warp_per_job(jobs, count,
                      [](const SegmentJob& job, auto& buffers) { split::record(job, buffers); });
}

}  // namespace offsets
