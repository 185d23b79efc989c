// Runs an automaton over an array of strings. See scan.go.
//
// A block goes through its strings a window at a time, and each thread takes a chunk of that,
// whichever strings it belongs to. Where a chunk starts within a string, its thread guesses the
// state there from the bytes just before, since most automata soon forget. Guesses are then held
// against the chunks before them, and the wrong ones are made again from the first true state in
// their string. Each round settles a chunk of every string, and most windows need one or two.
#include "device/kernel/bytes.cuh"
#include "device/kernel/kernel.cuh"
#include "device/kernel/warp.cuh"
#include "stages/search/strings.cuh"

namespace search {

constexpr uint32_t kDead = 0;
constexpr uint32_t kEndClass = 0;
constexpr uint32_t kWide = 0xffff;
constexpr uint32_t kClassBits = 11;

struct Automaton {
  const uint32_t* table;
  const uint32_t* ranges;
  const uint16_t* bytes;
  const uint8_t* required;
  uint32_t table_size;
  uint32_t range_count;
  uint32_t required_size;
  uint32_t start;
  uint32_t matched;
};

struct ScanJob {
  Strings strings;
  Automaton automaton;
  uint32_t* out;
  uint64_t from;
  uint64_t to;
};

namespace scan {

constexpr uint32_t kChunkSize = 256, kLookBack = 32;
constexpr uint32_t kReplacement = 0xfffd;

struct Character {
  uint32_t code, size;
};

// Decodes the character at some bytes that are not ASCII, as Go does (Unicode, table 3-7).
__device__ inline Character decode(const uint8_t* p, uint64_t left) {
  const uint32_t lead = p[0], size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || size > left) return {kReplacement, 1};
  uint32_t code = lead & 0x7f >> size;
  for (uint32_t i = 1; i < size; i++) {
    if ((p[i] & 0xc0) != 0x80) return {kReplacement, 1};
    code = code << 6 | (p[i] & 0x3f);
  }
  const uint32_t least = size == 4 ? 0x10000 : size == 3 ? 0x800 : 0x80;
  if (code < least || code > 0x10ffff || code >> 11 == 0xd800 >> 11) return {kReplacement, 1};
  return {code, size};
}

// One string, as bytes [begin, end) of its array.
struct Runner {
  const Automaton& automaton;
  const uint16_t* classes;  // the automaton's bytes, in shared memory
  const uint8_t* data;
  uint64_t begin, end;

  // Takes the characters that start in [at, to).
  __device__ uint32_t run(uint32_t state, uint64_t at, uint64_t to) const {
    const uint32_t high_bits = classes[0xff] == kWide ? 0x80808080 : 0;
    if (high_bits && at < to) at = character_from(at);
    while (at < to && state > automaton.matched) {
      if (at % sizeof(uint4) == 0 && to - at >= sizeof(uint4)) {
        const uint4 vector = *reinterpret_cast<const uint4*>(data + at);
        if (!((vector.x | vector.y | vector.z | vector.w) & high_bits)) {
          const uint32_t quads[] = {vector.x, vector.y, vector.z, vector.w};
#pragma unroll
          for (uint32_t i = 0; i < sizeof vector; i++) {
            state = __ldg(&automaton.table[state + classes[quads[i / 4] >> (i % 4 * 8) & 0xff]]);
          }
          at += sizeof vector;
          continue;
        }
      }
      const uint64_t aligned = min(to, (at | (sizeof(uint4) - 1)) + 1);
      while (at < aligned) {
        uint32_t own = classes[data[at]], size = 1;
        if (own == kWide) {
          const Character c = decode(data + at, end - at);
          own = class_of(c.code);
          size = c.size;
        }
        state = __ldg(&automaton.table[state + own]);
        at += size;
      }
    }
    return state;
  }

  __device__ bool matches(uint32_t last_state) const {
    return automaton.table[last_state + kEndClass] == automaton.matched;
  }

  // Returns where the first character starts that does not start before a byte.
  __device__ uint64_t character_from(uint64_t at) const {
    uint64_t lead = at;
    while (lead > begin && at - lead < 3 && (data[lead] & 0xc0) == 0x80) lead--;
    return lead < at ? max(at, lead + decode(data + lead, end - lead).size) : at;
  }

  __device__ uint32_t class_of(uint32_t code) const {
    uint32_t low = 0;
    for (uint32_t count = automaton.range_count; count > 1; count -= count / 2) {
      if (automaton.ranges[low + count / 2] >> kClassBits <= code) low += count / 2;
    }
    return automaton.ranges[low] % (1 << kClassBits);
  }
};

struct Shared {
  uint16_t classes[256];
  uint32_t exits[1 + kThreads];  // the state after the last window, and after each chunk
  // For the string that goes on from each of those places, the first chunk whose guess is wrong.
  uint32_t first_wrong[kThreads];
};

class Scanner {
 public:
  __device__ Scanner(const ScanJob& job, Shared& shared) : job_(job), shared_(shared) {}

  __device__ void run() {
    static_assert(kThreads == 256, "each thread copies a class");
    shared_.classes[threadIdx.x] = job_.automaton.bytes[threadIdx.x];
    const uint64_t begin = start_from(job_.from), end = start_from(job_.to);
    if (begin == end) return;
    low_ = holding(job_.strings, begin, 0, job_.strings.count - 1);
    high_ = holding(job_.strings, end - 1, low_, job_.strings.count - 1);
    __syncthreads();
    for (uint64_t window = begin / sizeof(uint4) * sizeof(uint4); window < end;
         window += kThreads * kChunkSize) {
      const uint64_t chunk = window + threadIdx.x * kChunkSize;
      take_window(window, min(max(chunk, begin), end), min(chunk + kChunkSize, end));
    }
  }

 private:
  // Returns where the first string starts that does not start before a byte.
  __device__ uint64_t start_from(uint64_t at) const {
    if (at == job_.strings.size) return at;
    const uint32_t i = holding(job_.strings, at, 0, job_.strings.count - 1);
    return offset(job_.strings, i) == at ? at : offset(job_.strings, i + 1);
  }

  __device__ Runner string(uint32_t i) const {
    return {job_.automaton, shared_.classes, job_.strings.data, offset(job_.strings, i),
            offset(job_.strings, i + 1)};
  }

  __device__ void finish(uint32_t i, const Runner& text, uint32_t state) const {
    if (text.matches(state)) atomicOr(&job_.out[i / 32], 1u << i % 32);
  }

  // Takes the strings that start in [at, to), and returns the state of the last there.
  __device__ uint32_t take_strings(uint64_t at, uint64_t to) {
    uint32_t state = kDead;
    while (at < to) {
      if (offset(job_.strings, low_ + 1) <= at && offset(job_.strings, ++low_ + 1) <= at) {
        low_ = holding(job_.strings, at, low_, high_);
      }
      const Runner text = string(low_);
      state = text.run(job_.automaton.start, at, min(to, text.end));
      if (text.end <= to) finish(low_, text, state);
      at = text.end;
    }
    return state;
  }

  // The thread's chunk is [from, to), and may be empty.
  __device__ void take_window(uint64_t window, uint64_t from, uint64_t to) {
    if (from < to) low_ = holding(job_.strings, from, low_, high_);
    const uint32_t first = low_;
    const Runner text = string(first);
    const bool continues = from < to && text.begin < from;
    const uint64_t own_end = continues ? min(to, text.end) : from;
    const uint32_t origin = text.begin < window ? 0 : 1 + (text.begin - window) / kChunkSize;
    const auto guess = [&](uint32_t earlier) {
      return text.run(earlier, from - min(from - text.begin, uint64_t{kLookBack}), from);
    };

    uint32_t entry = kDead, state = kDead;
    if (continues) {
      entry = origin > 0 ? guess(job_.automaton.start) : shared_.exits[0];
      if (origin == 0 && threadIdx.x > 0) entry = guess(entry);
      state = text.run(entry, from, own_end);
    }
    const uint32_t last_state = take_strings(own_end, to);
    while (true) {
      shared_.exits[1 + threadIdx.x] = own_end < to ? last_state : state;
      shared_.first_wrong[threadIdx.x] = kThreads;
      __syncthreads();
      const bool wrong = continues && entry != shared_.exits[threadIdx.x];
      if (wrong) atomicMin(&shared_.first_wrong[origin], threadIdx.x);
      if (!__syncthreads_or(wrong)) break;
      const uint32_t first_wrong = continues ? shared_.first_wrong[origin] : kThreads;
      const uint32_t known = shared_.exits[first_wrong];
      __syncthreads();
      if (threadIdx.x < first_wrong) continue;
      const uint32_t better = threadIdx.x == first_wrong ? known : guess(known);
      if (better != entry) state = text.run(entry = better, from, own_end);
    }
    if (continues && text.end <= to) finish(first, text, state);
    if (threadIdx.x == 0) shared_.exits[0] = shared_.exits[kThreads];
    __syncthreads();
  }

  const ScanJob& job_;
  Shared& shared_;
  uint32_t low_, high_;  // the strings that the thread's next bytes may be in
};

}  // namespace scan

// The loop's bounds are the same for a whole warp, so all its lanes reach the ballot.
extern "C" __global__ void __launch_bounds__(kThreads)
    search_empty(const ScanJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const ScanJob& job) {
    const Automaton& a = job.automaton;
    const bool matches = a.table[a.start + kEndClass] == a.matched;
    for (uint64_t i = job.from + threadIdx.x; i - kernel::lane_id() < job.to; i += kThreads) {
      const uint32_t word = __ballot_sync(
          kernel::kAllLanes,
          matches && i < job.to && offset(job.strings, i) == offset(job.strings, i + 1));
      if (kernel::lane_id() == 0) job.out[i / 32] = word;
    }
  });
}

extern "C" __global__ void __launch_bounds__(kThreads, 4)
    search_scan(const ScanJob* jobs, uint32_t count) {
  __shared__ scan::Shared shared;
  kernel::block_per_job(jobs, count, [&](const ScanJob& job) { scan::Scanner(job, shared).run(); });
}

}  // namespace search
