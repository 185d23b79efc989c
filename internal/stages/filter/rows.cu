// Lists the places of a bitmap's ones, one thread to a bit. See rows.go.
#include "stages/filter/filter.cuh"
#include "stages/gather/source.cuh"

namespace filter {

struct RowsJob {
  const uint32_t* mask;
  uint32_t* out;
  uint32_t kept;
  uint32_t from;
  uint32_t to;
};

static_assert(kThreads == gather::kThreads, "each_slot takes a block of its own size");

extern "C" __global__ void __launch_bounds__(kThreads)
    filter_rows(const RowsJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const RowsJob& job) {
    const gather::Span span = {job.mask, job.from, job.from, job.to, 0};
    gather::each_slot(span, [&](const gather::Slot& slot) {
      if (slot.present) job.out[slot.value] = slot.index;
    });
  });
}

}  // namespace filter
