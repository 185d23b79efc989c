// Matches the segments of a LIKE pattern. See search.go.
//
// To find a segment, each thread takes 64 bytes of the array, whichever strings they belong to.
// Where bytes are characters it runs shift-and over them in registers, and looks up a string only
// for an occurrence. Anywhere else it goes through its strings a character at a time.
#include "device/kernel/warp.cuh"
#include "stages/search/segment.cuh"
#include "stages/search/strings.cuh"

namespace search {

constexpr uint32_t kChunk = 64;

struct Job {
  Strings strings;
  Segment segment;
  const uint32_t* in;
  uint32_t* out;
  uint64_t from;
  uint64_t to;
  bool whole;
};

// The bytes of a string that have not been consumed. If it has failed, from is beyond to.
struct Rest {
  uint64_t from, to;

  __device__ Rest(const Job& job, uint32_t i) : to(offset(job.strings, i + 1)) {
    from = job.in ? to + 1 - job.in[i] : offset(job.strings, i);
  }

  __device__ Text text(const Job& job) const {
    return {job.strings.data + from, static_cast<uint32_t>(to - from)};
  }
};

// One thread's search in a job's bytes, which are in strings [low, high].
struct Finder {
  const Job& job;
  uint32_t low, high;

  // Goes through the strings that have bytes in [from, to).
  template <uint32_t kWords>
  __device__ void by_characters(uint64_t from, uint64_t to) {
    while (from < to) {
      if (offset(job.strings, low + 1) <= from) low = holding(job.strings, from, low + 1, high);
      const Rest rest(job, low);
      const uint64_t first = max(from, rest.from), end = min(to, rest.to);
      if (first < end) {
        const Text text = rest.text(job);
        const uint32_t at = find<kWords>(job.segment, text, first - rest.from, end - rest.from);
        if (at != kNowhere) atomicMax(&job.out[low], text.size - at + 1);
      }
      from = rest.to;
    }
  }

  // Takes a chunk's occurrences, as a bit for the last byte of each, the first byte's on top.
  __device__ void by_occurrences(uint64_t chunk, uint64_t found) {
    while (found) {
      const uint64_t last = chunk + __clzll(found);
      if (last >= job.to) return;
      low = holding(job.strings, last, low, high);
      const Rest rest(job, low);
      uint64_t passed = last + 1;
      if (passed >= rest.from + job.segment.length) {
        atomicMax(&job.out[low], static_cast<uint32_t>(rest.to - last));
        passed = rest.to;
      }
      found = passed - chunk < kChunk ? found & ~uint64_t{0} >> (passed - chunk) : 0;
    }
  }
};

// Shift-and over bytes, for a segment of one word.
struct Scanner {
  const uint32_t* masks;
  uint32_t first;
  uint32_t state = 0;
  uint32_t seen = 0;  // the union of the words

  // Returns a bit for each byte that ends an occurrence, the last byte's lowest.
  __device__ __forceinline__ uint32_t scan(const uint4& vector) {
    const uint32_t quads[] = {vector.x, vector.y, vector.z, vector.w};
    uint32_t found = 0;
#pragma unroll
    for (uint32_t i = 0; i < sizeof vector; i++) {
      state = (state << 1 | first) & masks[quads[i / 4] >> (i % 4 * 8) & 0xff];
      found = __funnelshift_l(state, found, 1);
    }
    seen |= vector.x | vector.y | vector.z | vector.w;
    return found;
  }
};

__device__ inline Finder finder(const Job& job) {
  const uint32_t high = holding(job.strings, job.to - 1, 0, job.strings.count - 1);
  return {job, holding(job.strings, job.from, 0, high), high};
}

__device__ inline void find_short(const Job& job) {
  __shared__ uint32_t masks[kOtherRow];
  static_assert(kThreads == kOtherRow, "each thread copies a row");
  masks[threadIdx.x] = job.segment.masks[threadIdx.x];
  Finder f = finder(job);
  __syncthreads();
  const uint4* vectors = reinterpret_cast<const uint4*>(job.strings.data);
  constexpr uint32_t kVectors = kChunk / sizeof(uint4);
  const uint32_t overlap = (job.segment.length + sizeof(uint4) - 2) / sizeof(uint4);
  for (uint64_t chunk = job.from + threadIdx.x * kChunk; chunk < job.to;
       chunk += kThreads * kChunk) {
    const uint64_t first = chunk / sizeof(uint4);
    uint4 own[kVectors];
#pragma unroll
    for (uint32_t i = 0; i < kVectors; i++) {
      own[i] = (first + i) * sizeof(uint4) < job.to ? vectors[first + i] : uint4{};
    }
    Scanner scanner = {masks, 1u << first_place(job.segment)};
    for (uint64_t i = first - min(first, uint64_t{overlap}); i < first; i++) {
      scanner.scan(vectors[i]);
    }
    uint64_t found = 0;
#pragma unroll
    for (uint32_t i = 0; i < kVectors; i++) found = found << sizeof(uint4) | scanner.scan(own[i]);
    if (job.segment.literal || !(scanner.seen & 0x80808080)) {
      f.by_occurrences(chunk, found);
    } else {
      f.by_characters<1>(chunk, min(chunk + kChunk, job.to));
    }
  }
}

// A thread's bytes are at least as many as it must look back over.
__device__ inline void find_long(const Job& job) {
  const uint64_t size = max(reach(job.segment), 4 * kChunk);
  Finder f = finder(job);
  for (uint64_t chunk = job.from + threadIdx.x * size; chunk < job.to; chunk += kThreads * size) {
    f.by_characters<kMaxWords>(chunk, min(chunk + size, job.to));
  }
}

extern "C" __global__ void __launch_bounds__(kThreads)
    search_find(const Job* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const Job& job) { find_short(job); });
}

extern "C" __global__ void __launch_bounds__(kThreads)
    search_find_long(const Job* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const Job& job) { find_long(job); });
}

extern "C" __global__ void __launch_bounds__(kThreads)
    search_start(const Job* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const Job& job) {
    for (uint64_t i = job.from + threadIdx.x; i < job.to; i += kThreads) {
      const Text text = Rest(job, i).text(job);
      const uint32_t at = starts(job.segment, text);
      job.out[i] = at == kNowhere ? 0 : text.size - at + 1;
    }
  });
}

// The loop's bounds are the same for a whole warp, so all its lanes reach the ballot.
extern "C" __global__ void __launch_bounds__(kThreads)
    search_finish(const Job* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const Job& job) {
    for (uint64_t i = job.from + threadIdx.x; i - kernel::lane_id() < job.to; i += kThreads) {
      bool matches = false;
      if (i < job.to) {
        const Rest rest(job, i);
        matches = job.whole ? rest.from == rest.to
                            : rest.from <= rest.to && ends(job.segment, rest.text(job));
      }
      const uint32_t word = __ballot_sync(kernel::kAllLanes, matches);
      if (kernel::lane_id() == 0) job.out[i / 32] = word;
    }
  });
}

}  // namespace search
