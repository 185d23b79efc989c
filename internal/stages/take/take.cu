// Copies the elements of arrays in another order, a block to each tile of the output. See take.go.
#include "device/kernel/bytes.cuh"
#include "device/kernel/kernel.cuh"
#include "device/kernel/warp.cuh"

namespace take {

constexpr uint32_t kThreads = 256;
constexpr uint32_t kVectorSize = 16;

struct Picks {
  const uint64_t* starts;
  const uint64_t* sums;
  uint64_t runs;
  uint64_t scale;
};

struct PermuteJob {
  uint64_t* out;
  uint64_t size;
  uint64_t key;
  uint64_t first;
  uint64_t count;
};

struct CopyJob {
  Picks picks;
  const uint8_t* src;
  uint8_t* dst;
  uint64_t from;
  uint64_t to;
  uint64_t src_size;
};

struct ListsJob {
  Picks picks;
  const uint8_t* src;
  uint8_t* dst;
  uint64_t* starts;
  uint64_t* sums;
  uint64_t* total;
  uint64_t before;
  uint64_t from;
  uint64_t to;
  uint32_t width;
};

namespace picking {

// The twins of scramble and Permutation.At in host/shuffle.

__device__ inline uint64_t scramble(uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

__device__ inline uint64_t permuted(uint64_t i, uint64_t size, uint64_t key) {
  constexpr uint64_t kRounds = 3;
  const uint32_t width = 64 - __clzll((size - 1) | 8);
  const uint32_t low_bits = width / 2;
  const uint64_t low_mask = (uint64_t{1} << low_bits) - 1;
  const uint64_t high_mask = (uint64_t{1} << (width - low_bits)) - 1;
  do {
    uint64_t high = i >> low_bits, low = i & low_mask;
    for (uint64_t round = 0; round < kRounds; round++) {
      high ^= scramble(key + (2 * round << 32) + low) & high_mask;
      low ^= scramble(key + ((2 * round + 1) << 32) + high) & low_mask;
    }
    i = high << low_bits | low;
  } while (i >= size);
  return i;
}

// Consecutive elements of the source.
struct Run {
  uint64_t start;
  uint64_t length;
};

// Finds the sources of elements [from, to) of the output, of which there is at least one.
class Finder {
 public:
  __device__ Finder(const Picks& picks, uint64_t from, uint64_t to) : picks_(picks) {
    if (picks.sums == nullptr) return;
    last_ = picks.runs - 1;
    first_ = search(from / picks.scale);
    last_ = search((to - 1) / picks.scale);
  }

  // Returns the rest of the run that an element is in.
  __device__ Run at(uint64_t element) const {
    uint64_t run = picks_.scale == 1 ? element : element / picks_.scale;
    uint64_t first = run, end = run + 1;
    if (picks_.sums != nullptr) {
      run = search(run);
      first = picks_.sums[run];
      end = picks_.sums[run + 1];
    }
    return {(picks_.starts[run] - first) * picks_.scale + element, end * picks_.scale - element};
  }

 private:
  // Returns the first run that ends after a unit.
  __device__ uint64_t search(uint64_t unit) const {
    uint64_t low = first_, high = last_;
    while (low < high) {
      const uint64_t middle = (low + high) / 2;
      if (picks_.sums[middle + 1] > unit) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }

  Picks picks_;
  uint64_t first_ = 0, last_ = 0;
};

// Returns up to 8 bytes of the output from `at` on, and zeros for any from the job's end on. `run`
// holds where they start, or is empty, and is moved past them.
__device__ inline uint64_t next_word(const CopyJob& job, const Finder& finder, uint64_t at,
                                     Run& run) {
  uint64_t word = 0;
  for (uint32_t filled = 0; filled < 8 && at + filled < job.to;) {
    if (run.length == 0) run = finder.at(at + filled);
    const uint32_t size = run.length < 8 - filled ? run.length : 8 - filled;
    const uint64_t mask = ~uint64_t{0} >> (64 - 8 * size);
    word |= (kernel::load64(job.src + run.start, size) & mask) << 8 * filled;
    run = {run.start + size, run.length - size};
    filled += size;
  }
  return word;
}

__device__ inline uint64_t offset(const ListsJob& job, uint64_t i) {
  return job.width == 4 ? reinterpret_cast<const uint32_t*>(job.src)[i]
                        : reinterpret_cast<const uint64_t*>(job.src)[i];
}

}  // namespace picking

extern "C" __global__ void __launch_bounds__(kThreads)
    take_permute(const PermuteJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const PermuteJob& job) {
    for (uint32_t i = threadIdx.x; i < job.count; i += kThreads) {
      job.out[i] = picking::permuted(job.first + i, job.size, job.key);
    }
  });
}

// Each thread writes whole vectors, so the work is even whatever the lengths of the runs.
extern "C" __global__ void __launch_bounds__(kThreads)
    take_bytes(const CopyJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const CopyJob& job) {
    const picking::Finder finder(job.picks, job.from, job.to);
    for (uint64_t at = job.from + threadIdx.x * kVectorSize; at < job.to;
         at += kThreads * kVectorSize) {
      picking::Run run = {};
      const uint64_t low = picking::next_word(job, finder, at, run);
      const uint64_t high = picking::next_word(job, finder, at + 8, run);
      *reinterpret_cast<uint4*>(job.dst + at) = {
          static_cast<uint32_t>(low), static_cast<uint32_t>(low >> 32), static_cast<uint32_t>(high),
          static_cast<uint32_t>(high >> 32)};
    }
  });
}

extern "C" __global__ void __launch_bounds__(kThreads)
    take_bits(const CopyJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const CopyJob& job) {
    const picking::Finder finder(job.picks, job.from, job.to);
    for (uint64_t first = job.from + kernel::warp_id() * kernel::kWarpSize; first < job.to;
         first += kThreads) {
      bool bit = false;
      if (const uint64_t at = first + kernel::lane_id(); at < job.to) {
        const uint64_t source = finder.at(at).start;
        bit = job.src[source / 8] >> source % 8 & 1;
      }
      const uint32_t word = __ballot_sync(kernel::kAllLanes, bit);
      if (kernel::lane_id() == 0) reinterpret_cast<uint32_t*>(job.dst)[first / 32] = word;
    }
  });
}

extern "C" __global__ void __launch_bounds__(kThreads)
    take_measure(const ListsJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const ListsJob& job) {
    const picking::Finder finder(job.picks, job.from, job.to);
    uint64_t total = 0;
    for (uint64_t first = job.from; first < job.to; first += kThreads) {
      const uint64_t at = first + threadIdx.x;
      uint64_t length = 0;
      if (at < job.to) {
        const uint64_t source = finder.at(at).start, start = picking::offset(job, source);
        job.starts[at] = start;
        length = picking::offset(job, source + 1) - start;
      }
      const auto scan = kernel::block_scan<kThreads>(length);
      if (at < job.to) job.sums[at + 1] = total + scan.before + length;
      total += scan.total;
    }
    if (threadIdx.x == 0) *job.total = total;
  });
}

extern "C" __global__ void __launch_bounds__(kThreads)
    take_place(const ListsJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const ListsJob& job) {
    for (uint64_t i = job.from + (job.from > 0) + threadIdx.x; i <= job.to; i += kThreads) {
      const uint64_t sum = i == 0 ? 0 : job.sums[i] + job.before;
      job.sums[i] = sum;
      if (job.width == 4) {
        reinterpret_cast<uint32_t*>(job.dst)[i] = static_cast<uint32_t>(sum);
      } else {
        reinterpret_cast<uint64_t*>(job.dst)[i] = sum;
      }
    }
  });
}

}  // namespace take
