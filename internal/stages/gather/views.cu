// Writes and joins the views of string view arrays, one thread to a slot. See views.go.
#include "stages/gather/source.cuh"

namespace gather {

constexpr uint32_t kInlineSize = 12;

struct alignas(16) View {
  uint32_t length;
  uint32_t prefix;
  uint32_t buffer;
  uint32_t offset;
};

struct ViewsJob {
  Source source;
  Span span;
  View* out;
  uint32_t buffer;
  uint32_t start;
};

struct JoinViewsJob {
  const View* views;
  View* out;
  uint32_t count;
  uint32_t buffers_before;
};

// Returns four bytes of a string, with zeros for those past its end.
__device__ uint32_t padded_word(const Bytes& text, uint32_t at) {
  if (at >= text.size) return 0;
  const uint32_t size = min(text.size - at, 4u);
  return kernel::load32(text.data + at, size) & ~0u >> (32 - 8 * size);
}

__device__ View view_of(const ViewsJob& job, uint32_t value) {
  const Bytes text = locate(job.source, value);
  if (text.size <= kInlineSize) {
    return {text.size, padded_word(text, 0), padded_word(text, 4), padded_word(text, 8)};
  }
  return {text.size, kernel::load32(text.data), job.buffer,
          job.start + static_cast<uint32_t>(text.data - job.source.data)};
}

extern "C" __global__ void __launch_bounds__(kThreads)
    gather_views(const ViewsJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const ViewsJob& job) {
    each_slot(job.span, [&](const Slot& slot) {
      if (slot.inside) job.out[slot.index] = slot.present ? view_of(job, slot.value) : View{};
    });
  });
}

extern "C" __global__ void __launch_bounds__(kThreads)
    gather_join_views(const JoinViewsJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const JoinViewsJob& job) {
    for (uint32_t i = threadIdx.x; i < job.count; i += kThreads) {
      View view = job.views[i];
      if (view.length > kInlineSize) view.buffer += job.buffers_before;
      job.out[i] = view;
    }
  });
}

}  // namespace gather
