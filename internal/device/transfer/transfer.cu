// Copies and clears stretches of device or pinned memory, one block to a job. See transfer.go.
#include "device/kernel/bytes.cuh"
#include "device/kernel/kernel.cuh"

namespace transfer {

constexpr uint32_t kThreads = 256;

struct Job {
  uint8_t* dst;
  const uint8_t* src;
  uint32_t size;
};

// Moves the whole Ts of a job from byte `from` on, and returns where they end.
template <typename T>
__device__ inline uint32_t move(const Job& job, uint32_t from) {
  const uint32_t end = job.size / sizeof(T);
  for (uint32_t i = from / sizeof(T) + threadIdx.x; i < end; i += kThreads) {
    reinterpret_cast<T*>(job.dst)[i] = job.src ? reinterpret_cast<const T*>(job.src)[i] : T{};
  }
  return end * sizeof(T);
}

extern "C" __global__ void __launch_bounds__(kThreads)
    transfer_copy(const Job* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const Job& job) {
    const bool aligned =
        (kernel::misalignment<uint4>(job.dst) | kernel::misalignment<uint4>(job.src)) == 0;
    move<uint8_t>(job, aligned ? move<uint4>(job, 0) : 0);
  });
}

}  // namespace transfer
