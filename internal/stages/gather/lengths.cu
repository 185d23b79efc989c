// Sums the lengths of dictionary-encoded strings, one block to a page or to a part. See lengths.go.
#include "stages/gather/source.cuh"

namespace gather {

struct LengthsJob {
  kernel::Page* page;
  const kernel::Page* dictionary;
  const uint32_t* indices;
  const uint32_t* entries;
  uint32_t* offsets;
  uint64_t* totals;
  uint32_t part_count;
  uint32_t part_size;
  uint32_t part;
};

namespace lengths {

// The values of a job. The last part that has any also writes the end of the page.
struct Values {
  uint32_t from, to;
  bool is_last;
};

// Returns false if the job has nothing to do. It does not read what another part writes.
__device__ inline bool find(const LengthsJob& job, Values* values) {
  if (job.page->code != kernel::kOK || job.dictionary->code != kernel::kOK) return false;
  const uint32_t all = job.page->values;
  const uint32_t from = job.part * job.part_size;
  if (from >= all && job.part > 0) return false;
  const uint32_t to = job.totals ? from + min(job.part_size, all - from) : all;
  *values = {from, to, to == all};
  return true;
}

__device__ inline uint32_t length_of(const LengthsJob& job, uint32_t value) {
  const uint32_t index = job.indices[value];
  return job.entries[index + 1] - job.entries[index];
}

__device__ inline void sum_part(const LengthsJob& job) {
  Values values;
  if (!find(job, &values)) return;
  uint64_t own = 0;
#pragma unroll 8
  for (uint32_t i = values.from + threadIdx.x; i < values.to; i += kThreads)
    own += length_of(job, i);
  const uint64_t total = kernel::block_sum<kThreads>(own);
  if (threadIdx.x == 0) job.totals[job.part] = total;
}

__device__ inline void write(const LengthsJob& job) {
  constexpr uint32_t kPerThread = 4;
  Values values;
  if (!find(job, &values)) return;
  uint64_t total = 0;  // of 2^31 lengths below 2^31
  if (job.part > 0) {
    for (uint32_t part = threadIdx.x; part < job.part; part += kThreads) total += job.totals[part];
    total = kernel::block_sum<kThreads>(total);
  }
  for (uint32_t tile = values.from; tile < values.to; tile += kThreads * kPerThread) {
    const uint32_t first = tile + threadIdx.x * kPerThread;
    uint32_t before[kPerThread];
    uint64_t own = 0;
#pragma unroll
    for (uint32_t i = 0; i < kPerThread; i++) {
      before[i] = own;
      if (first + i < values.to) own += length_of(job, first + i);
    }
    const auto scan = kernel::block_scan<kThreads>(own);
#pragma unroll
    for (uint32_t i = 0; i < kPerThread; i++) {
      if (first + i < values.to) job.offsets[first + i] = total + scan.before + before[i];
    }
    total += scan.total;
  }
  if (threadIdx.x == 0 && values.is_last) {
    job.offsets[values.to] = total;
    job.page->bytes = total;
  }
}

}  // namespace lengths

extern "C" __global__ void __launch_bounds__(kThreads)
    gather_part_lengths(const LengthsJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const LengthsJob& job) { lengths::sum_part(job); });
}

extern "C" __global__ void __launch_bounds__(kThreads)
    gather_lengths(const LengthsJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const LengthsJob& job) { lengths::write(job); });
}

}  // namespace gather
