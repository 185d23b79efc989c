// Decompresses Zstandard pages. See zstd.go.
#include "stages/zstd/execute.cuh"
#include "stages/zstd/list.cuh"
#include "stages/zstd/literals.cuh"
#include "stages/zstd/sequences.cuh"
#include "stages/zstd/split.cuh"

namespace zstd {

constexpr uint32_t kListThreads = kernel::kWarpSize;
constexpr uint32_t kDecodeThreads = kernel::kWarpSize;

namespace rounds {

// The shared memory of a warp that decodes sections: a block's sequences, or its literals.
union Decoder {
  SequencesDecoder sequences;
  LiteralsDecoder literals;

  // Decodes one share of a round's sections.
  __device__ __forceinline__ void decode(const Task& task, uint32_t share, uint32_t shares) {
    Progress& progress = task.progress();
    for (uint32_t i = share; i < kSections * progress.listed; i += shares) {
      Block& block = task.blocks()[i / kSections];
      const bool valid =
          i % kSections == 0 ? sequences.decode(task, block) : literals.decode(task, block);
      if (!valid && kernel::lane_id() == 0) atomicOr(&progress.failed, 1u);
      __syncwarp();
    }
  }
};

// Seven would not fit in shared memory, and with an odd number each gets sections of both kinds.
constexpr uint32_t kDecoders = 5;

union Shared {
  Decoder decoders[kDecoders];
  execute::Shared execute;
};

}  // namespace rounds

// One thread takes a page.
extern "C" __global__ void __launch_bounds__(kListThreads)
    zstd_list(const Task* tasks, uint32_t count) {
  const uint32_t stride = gridDim.x * kListThreads;
  for (uint32_t i = blockIdx.x * kListThreads + threadIdx.x; i < count; i += stride) {
    const Task task = tasks[i];
    task.progress() = {};
    list_blocks(task);
  }
}

// A warp takes a share of a page. Sections differ in length, and a warp that is a thread block of
// its own makes room for the next as soon as it is done.
extern "C" __global__ void __launch_bounds__(kDecodeThreads, 16)
    zstd_decode(const Task* tasks, uint32_t count) {
  __shared__ rounds::Decoder decoder;
  kernel::block_per_job(tasks, count,
                        [&](const Task& task) { decoder.decode(task, task.share, task.shares); });
}

// One thread takes a page.
extern "C" __global__ void __launch_bounds__(kListThreads)
    zstd_place(const Task* tasks, uint32_t count) {
  const uint32_t stride = gridDim.x * kListThreads;
  for (uint32_t i = blockIdx.x * kListThreads + threadIdx.x; i < count; i += stride) {
    split::place(tasks[i]);
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, 2)
    zstd_link(const StretchJob* jobs, uint32_t count) {
  __shared__ decompress::BatchOf<split::Cells> batch;
  kernel::block_per_job(jobs, count, [&](const StretchJob& job) { split::link(job, batch); });
}

extern "C" __global__ void __launch_bounds__(kThreads, 2)
    zstd_resolve(const StretchJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const StretchJob& job) { split::resolve(job); });
}

// Two blocks share a multiprocessor, so that one works while the other waits at a barrier.
extern "C" __global__ void __launch_bounds__(kThreads, 2)
    zstd_write(const Task* tasks, uint32_t count) {
  __shared__ execute::Shared shared;
  kernel::block_per_job(tasks, count, [&](const Task& task) { write_blocks(task, shared); });
}

// Runs any further rounds that a page needs, and gives the verdict. Each round lists a block or
// reaches the end of the input. Most pages need none, so the bounds favour starting beside other
// streams' kernels over having all the registers that a round could use.
extern "C" __global__ void __launch_bounds__(kThreads, 2)
    zstd_finish(const Task* tasks, uint32_t count) {
  __shared__ rounds::Shared shared;
  kernel::block_per_job(tasks, count, [&](const Task& task) {
    const Progress& progress = task.progress();
    while (!progress.failed && !is_all_listed(task)) {
      __syncthreads();
      if (threadIdx.x == 0) list_blocks(task);
      __syncthreads();
      const uint32_t warp = kernel::warp_id();
      if (warp < rounds::kDecoders) shared.decoders[warp].decode(task, warp, rounds::kDecoders);
      __syncthreads();
      write_blocks(task, shared.execute);
    }
    const bool valid = !progress.failed && progress.output.written == task.dst_size;
    if (!valid && threadIdx.x == 0) task.page->code = kernel::kBadCompression;
  });
}

}  // namespace zstd
