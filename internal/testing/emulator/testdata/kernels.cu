// Kernels that test the emulator, most of them wrong on purpose. They are in no fatbin.
#include <cuda_pipeline.h>

#include <cstdint>

namespace {

constexpr uint32_t kAll = 0xffffffff;

struct Job {
  uint8_t* in;
  uint64_t* out;
  int64_t n;
};

template <class T>
__device__ T load(const Job& job) {
  return *reinterpret_cast<const T*>(job.in + job.n);
}

// A variable in a template is linked differently from one in a plain function.
template <int kSize>
__device__ uint8_t* shared_bytes() {
  __shared__ alignas(16) uint8_t bytes[kSize];
  return bytes;
}

__constant__ uint8_t kPrimes[] = {2, 3, 5, 7, 11};

}  // namespace

#define KERNEL(name) extern "C" __global__ void test_##name(const Job* job, uint32_t count)

// Accesses at offset n.

KERNEL(load1) { *job->out = load<uint8_t>(*job); }
KERNEL(load4) { *job->out = load<uint32_t>(*job); }
KERNEL(load16) { *reinterpret_cast<uint4*>(job->out) = load<uint4>(*job); }
KERNEL(store1) { job->in[job->n] = 1; }
KERNEL(atomic4) { atomicOr(reinterpret_cast<uint32_t*>(job->in + job->n), 1); }
KERNEL(memcpy8) { memcpy(job->out, job->in + job->n, 8); }
KERNEL(shared64) { shared_bytes<64>()[job->n] = 1; }
KERNEL(constant5) { *job->out = *(kPrimes + job->n); }
KERNEL(local4) {
  uint32_t local[4] = {count, 2, 3, 4};
  *job->out = local[job->n];
}
KERNEL(async16) { __pipeline_memcpy_async(shared_bytes<64>(), job->in + job->n, 16); }

// Arithmetic on n.

KERNEL(shift) { *job->out = count << job->n; }
KERNEL(divide) { *job->out = count / job->n; }
KERNEL(increment) { *job->out = job->n + 1; }

// Threads that fail to meet.

KERNEL(two_barriers) {
  if (threadIdx.x < job->n) {
    __syncthreads();
  } else {
    __syncthreads();
  }
}
KERNEL(barrier_or_shuffle) {
  if (threadIdx.x < job->n) __shfl_sync(kAll, count, 0);
  __syncthreads();
}
KERNEL(ballot_or_shuffle) {
  *job->out = threadIdx.x < job->n ? __ballot_sync(kAll, true) : __shfl_sync(kAll, count, 0);
}
KERNEL(mask) { __syncwarp(job->n); }

// Each block reports a shared word before it writes it.
KERNEL(fresh_shared) {
  __shared__ uint64_t word;
  job->out[blockIdx.x] = word;
  word = 0;
}

// Reports two batches of copies before any wait, and after the wait for each.
KERNEL(pipeline) {
  uint64_t* words = reinterpret_cast<uint64_t*>(shared_bytes<16>());
  words[0] = words[1] = 0;
  __pipeline_memcpy_async(&words[0], job->in, 8);
  __pipeline_commit();
  __pipeline_memcpy_async(&words[1], job->in + 8, 8, 3);
  __pipeline_commit();
  for (int i = 0; i < 3; i++) {
    __pipeline_wait_prior(2 - i);
    memcpy(job->out + 2 * i, words, 16);
  }
}

// Threads from n on exit at once. Each of the rest reports 12 results.
KERNEL(meetings) {
  if (threadIdx.x >= job->n) return;
  uint64_t id = blockIdx.x * blockDim.x + threadIdx.x;
  uint64_t* out = job->out + 12 * id;
  out[0] = __shfl_sync(kAll, id << 40, 3);
  out[1] = __shfl_up_sync(kAll, id, 2);
  out[2] = __shfl_down_sync(kAll, id, 1, 8);
  out[3] = __shfl_xor_sync(kAll, id, 1);
  out[4] = __ballot_sync(kAll, threadIdx.x % 2);
  out[5] = __syncthreads_count(threadIdx.x % 2);
  out[6] = __any_sync(kAll, threadIdx.x == 33);
  out[7] = __all_sync(kAll, threadIdx.x != 33);
  out[8] = __match_any_sync(kAll, threadIdx.x % 4);
  out[9] = __syncthreads_or(threadIdx.x == 33);
  out[10] = __syncthreads_and(threadIdx.x != 33);
  out[11] = gridDim.x;
}

// Warp 0 polls for a flag that warp 1 sets.
KERNEL(poll) {
  __shared__ volatile uint32_t flag;
  flag = 0;
  __syncthreads();
  if (threadIdx.x >= 32) flag = 1;
  while (!__any_sync(kAll, flag)) {
  }
}

// Each warp passes its lanes' numbers along n times.
KERNEL(rotate) {
  uint32_t value = threadIdx.x % 32;
  for (int64_t i = 0; i < job->n; i++) value = __shfl_sync(kAll, value, threadIdx.x + 1);
  job->out[threadIdx.x] = value;
}

// Applies the integer built-ins to the first two words of the input, and n.
KERNEL(integers) {
  uint32_t a = reinterpret_cast<uint32_t*>(job->in)[0], b = reinterpret_cast<uint32_t*>(job->in)[1];
  uint32_t results[] = {
      __funnelshift_l(a, b, job->n),
      __funnelshift_lc(a, b, job->n),
      __funnelshift_r(a, b, job->n),
      __funnelshift_rc(a, b, job->n),
      __byte_perm(a, b, 0x7250),
      __brev(a),
      __vcmpeq4(a, b),
      __umulhi(a, b),
      uint32_t(__clz(0) + __ffs(0)),
      min(-1, a),
  };
  for (uint32_t i = 0; i < sizeof results / sizeof *results; i++) job->out[i] = results[i];
}
