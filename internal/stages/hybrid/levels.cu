// Expands a page's levels to a byte each, one block to a page. See levels.go.
#include "stages/hybrid/runs.cuh"

namespace hybrid {

enum Framing : uint32_t { kApart = 0, kPrefixed = 1, kBitPacked = 2 };

struct Stream {
  uint8_t* out;
  const uint8_t* data;
  uint32_t size;
  uint32_t max;
  Framing framing;
};

struct LevelsJob {
  kernel::Page* page;
  Stream rep;
  Stream def;
};

namespace levels {

// Finds the stream's bytes, and moves the page past them.
__device__ bool take(Stream* stream, kernel::Page* page, uint32_t width) {
  if (stream->framing == kApart) return true;
  if (stream->framing == kPrefixed) return take_prefixed(page, &stream->data, &stream->size);
  stream->data = page->data;
  stream->size = (static_cast<uint64_t>(page->values) * width + 7) / 8;
  if (stream->size > page->size) return false;
  page->data += stream->size;
  page->size -= stream->size;
  return true;
}

__device__ bool is_one_run(const Runs& runs, uint32_t value) {
  Run run;
  parse(runs, 0, &run);
  return !run.packed && run.count == runs.wanted && repeated_value(runs, run) == value;
}

__device__ uint32_t load_high_first(const uint8_t* data, uint64_t first_bit, uint32_t width) {
  uint32_t level = 0;
  for (uint64_t bit = first_bit; bit < first_bit + width; bit++) {
    level = level << 1 | (data[bit / 8] >> (7 - bit % 8) & 1);
  }
  return level;
}

// Decodes the stream and returns how many levels are at the maximum, or sets the page's code.
__device__ uint32_t expand(Stream stream, kernel::Page* page, bool may_skip) {
  const uint32_t count = page->values;
  const uint32_t width = 32 - __clz(stream.max);
  if (!take(&stream, page, width)) {
    page->code = kernel::kLevelsTruncated;
    return 0;
  }
  const Runs runs = {stream.data, stream.size, width, count, 0};
  uint32_t done = count, highest = 0, at_max = 0;
  const auto emit = [&](uint32_t i, uint32_t level) {
    stream.out[i] = level;
    highest = max(highest, level);
    at_max += level == stream.max;
  };
  if (stream.framing == kBitPacked) {
    for (uint32_t i = threadIdx.x; i < count; i += kThreads) {
      emit(i, load_high_first(stream.data, static_cast<uint64_t>(i) * width, width));
    }
  } else if (may_skip && is_one_run(runs, stream.max)) {
    return count;
  } else {
    done = decode(runs, emit);
  }
  if (__syncthreads_or(highest > stream.max)) {
    page->code = kernel::kLevelTooHigh;
  } else if (done < count) {
    page->code = kernel::kLevelsTruncated;
  }
  return kernel::block_sum<kThreads>(at_max);
}

}  // namespace levels

extern "C" __global__ void __launch_bounds__(kThreads)
    hybrid_levels(const LevelsJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const LevelsJob& job) {
    kernel::Page page = kernel::block_snapshot(job.page);
    if (page.code != kernel::kOK || page.values == 0) return;
    if (job.rep.max > 0) levels::expand(job.rep, &page, false);
    if (job.def.max > 0 && page.code == kernel::kOK) {
      page.values = levels::expand(job.def, &page, true);
    }
    if (threadIdx.x == 0) *job.page = page;
  });
}

}  // namespace hybrid
