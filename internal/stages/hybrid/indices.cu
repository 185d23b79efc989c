// Expands and checks dictionary indices and RLE booleans: one block to a page, and then one to each
// part of a page that is split. See indices.go.
#include "stages/hybrid/runs.cuh"

namespace hybrid {

struct Mark {
  uint32_t at;
  uint32_t first;
};

struct IndicesJob {
  kernel::Page* page;
  uint32_t* out;
  Mark* marks;
  uint32_t part_count;
  uint32_t part_size;
  uint32_t entries;
  bool booleans;
};

struct PartJob {
  IndicesJob page;
  uint32_t part;
};

constexpr uint32_t kMaxWidth = 32;

namespace indices {

// Finds the runs of a page that has values.
__device__ kernel::Code open(const IndicesJob& job, kernel::Page page, Runs* runs) {
  *runs = {nullptr, 0, 1, page.values, 0};
  if (job.booleans) {
    return take_prefixed(&page, &runs->data, &runs->size) ? kernel::kOK : kernel::kTooFewValues;
  }
  if (page.size == 0) return kernel::kTooFewValues;
  *runs = {page.data + 1, page.size - 1, page.data[0], page.values, 0};
  return runs->width > kMaxWidth ? kernel::kBadBitWidth : kernel::kOK;
}

// Writes the values of some runs to out, and returns how many there were. It sets *code if one is
// too high.
__device__ uint32_t expand(const IndicesJob& job, const Runs& runs, uint32_t* out,
                           kernel::Code* code) {
  const uint32_t limit = job.booleans ? 2 : job.entries;
  bool too_high = false;
  const uint32_t done = decode(runs, [&](uint32_t i, uint32_t index) {
    out[i] = index;
    too_high |= index >= limit;
  });
  if (__syncthreads_or(too_high)) {
    *code = job.booleans ? kernel::kValueOutOfRange : kernel::kIndexOutOfRange;
  }
  return done;
}

// Notes the run in which each part starts, and returns how many values there are.
__device__ uint32_t mark_parts(const IndicesJob& job, const Runs& runs) {
  return each_run(runs, [&](const Run& run, uint32_t at, const Listed&) {
    if (run.count == 0) return;
    const uint32_t last = (run.first + run.count - 1) / job.part_size;
    for (uint32_t part = (run.first + job.part_size - 1) / job.part_size; part <= last; part++) {
      job.marks[part] = {at, run.first};
    }
  });
}

__device__ void take_page(const IndicesJob& job) {
  for (uint32_t part = threadIdx.x; part < job.part_count; part += kThreads)
    job.marks[part] = {kEnd, 0};
  const kernel::Page page = kernel::block_snapshot(job.page);
  if (page.code != kernel::kOK || page.values == 0) return;
  Runs runs;
  kernel::Code code = open(job, page, &runs);
  if (code == kernel::kOK) {
    const uint32_t done = job.marks ? mark_parts(job, runs) : expand(job, runs, job.out, &code);
    if (code == kernel::kOK && done < page.values) code = kernel::kTooFewValues;
  }
  if (threadIdx.x == 0) job.page->code = code;
}

// Other parts may set the page's code at any time, so only the mark says whether there is work. A
// value that is too high has a higher code than too few values, and so wins as on the host.
__device__ void take_part(const IndicesJob& job, uint32_t part) {
  const Mark mark = job.marks[part];
  if (mark.at == kEnd) return;
  const kernel::Page page = {job.page->data, job.page->size, job.page->values};
  Runs runs;
  kernel::Code code = open(job, page, &runs);
  const uint32_t begin = part * job.part_size;
  const uint32_t end = begin + min(job.part_size, page.values - begin);
  runs = {runs.data + mark.at, runs.size - mark.at, runs.width, end - mark.first,
          begin - mark.first};
  expand(job, runs, job.out + mark.first, &code);
  if (threadIdx.x == 0 && code != kernel::kOK) kernel::report(&job.page->code, code);
}

}  // namespace indices

extern "C" __global__ void __launch_bounds__(kThreads)
    hybrid_indices(const IndicesJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const IndicesJob& job) { indices::take_page(job); });
}

extern "C" __global__ void __launch_bounds__(kThreads)
    hybrid_index_parts(const PartJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count,
                        [](const PartJob& job) { indices::take_part(job.page, job.part); });
}

}  // namespace hybrid
