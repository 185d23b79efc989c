// Evaluates a filter to a bitmap, one thread to a row. See match.go.
#include "device/kernel/kernel.cuh"
#include "device/kernel/warp.cuh"

namespace filter {

constexpr uint32_t kThreads = 256;
constexpr uint32_t kReject = 0;
constexpr uint32_t kAccept = 1;

enum Kind : uint32_t {
  kBit = 0,
  kSome = 1,
  kLength = 2,
  kUnsigned = 3,
  kSigned = 4,
  kFloat = 5,
  kWide = 6,
  kBytewise = 7,
};

struct Test {
  const uint8_t* data;
  const uint8_t* offsets;
  const uint8_t* indices;
  const uint64_t* edges;
  const uint8_t* keys;
  uint64_t size;
  uint64_t entries;
  uint64_t infinity;
  uint32_t count;
  uint32_t width;
  uint32_t index_width;
  Kind kind;
  uint32_t even;
  uint32_t odd;
};

struct MatchJob {
  const Test* tests;
  uint32_t* mask;
  uint32_t first;
  uint32_t from;
  uint32_t to;
};

namespace match {

// Returns element i of an array of unsigned integers, which Arrow aligns.
__device__ inline uint64_t load(const uint8_t* data, uint64_t i, uint32_t width) {
  switch (width) {
    case 1:
      return data[i];
    case 2:
      return reinterpret_cast<const uint16_t*>(data)[i];
    case 4:
      return reinterpret_cast<const uint32_t*>(data)[i];
    default:
      return reinterpret_cast<const uint64_t*>(data)[i];
  }
}

// Returns where a list's elements start.
__device__ inline uint64_t start_of(const Test& test, uint64_t entry) {
  return test.offsets ? load(test.offsets, entry, test.width) : entry * test.width;
}

// Goes back through a list's part of a mask, a word at a time.
__device__ bool has_some(const Test& test, uint64_t entry) {
  const uint64_t start = start_of(test, entry);
  for (uint64_t end = start_of(test, entry + 1); end > start; end = (end - 1) / 32 * 32) {
    const uint32_t own = load(test.data, (end - 1) / 32, 4) << (31 - (end - 1) % 32);
    if (own == 0) continue;
    const uint64_t last = end - 1 - __clz(own);
    return last >= start && (!test.keys || test.keys[last / 8] >> (last % 8) & 1);
  }
  return false;
}

__device__ uint64_t number(const Test& test, uint64_t entry) {
  if (test.kind == kLength) {
    return start_of(test, entry + 1) - start_of(test, entry) + (uint64_t{1} << 63);
  }
  const uint64_t value = load(test.data, entry, test.width);
  const uint64_t sign = uint64_t{1} << (8 * test.width - 1), magnitude = value & ~sign;
  if (test.kind == kUnsigned) return value;
  if (test.kind == kSigned) return value ^ sign;
  if (magnitude > test.infinity) return sign | (sign - 1);
  return value & sign ? sign - magnitude : sign + magnitude;
}

// The key of a string or of a wide integer, read in place.
struct Text {
  const uint8_t* data;
  uint64_t size;
  bool wide;

  __device__ uint32_t operator[](uint64_t i) const {
    return wide ? data[size - 1 - i] ^ (i == 0 ? 0x80 : 0) : data[i];
  }

  __device__ bool at_least(const uint8_t* edge, uint64_t edge_size) const {
    for (uint64_t i = 0; i < size && i < edge_size; i++) {
      const uint32_t own = (*this)[i], other = edge[i];
      if (own != other) return own > other;
    }
    return size >= edge_size;
  }
};

__device__ Text text(const Test& test, uint64_t entry) {
  if (!test.offsets) return {test.data + entry * test.width, test.width, test.kind == kWide};
  const uint64_t start = load(test.offsets, entry, test.width);
  return {test.data + start, load(test.offsets, entry + 1, test.width) - start, false};
}

// Returns how many edges a key has reached.
template <typename Reached>
__device__ __forceinline__ uint32_t search(uint32_t count, Reached reached) {
  uint32_t low = 0;
  for (uint32_t high = count; low < high;) {
    const uint32_t middle = low + (high - low) / 2;
    if (reached(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

__device__ uint32_t rank(const Test& test, uint32_t row) {
  const uint64_t entry = test.indices ? load(test.indices, row, test.index_width) : row;
  if (test.kind == kBit) return test.data[entry / 8] >> (entry % 8) & 1;
  if (test.kind == kSome) return has_some(test, entry);
  const uint64_t* edges = test.edges;
  if (test.kind < kWide) {
    const uint64_t key = number(test, entry);
    return search(test.count, [&](uint32_t i) { return edges[i] <= key; });
  }
  const Text key = text(test, entry);
  return search(test.count, [&](uint32_t i) {
    return key.at_least(test.keys + edges[i], edges[i + 1] - edges[i]);
  });
}

// The loop's bounds are the same for a whole warp, so all its lanes reach the ballot.
__device__ void evaluate(const MatchJob& job) {
  const uint32_t rows = job.to - job.from;
  for (uint32_t i = threadIdx.x; i - kernel::lane_id() < rows; i += kThreads) {
    const uint32_t row = job.from + i;  // a tile's last word ends at or before 2^32
    uint32_t at = i < rows ? job.first : kReject;
    while (at > kAccept) {
      const Test& test = job.tests[at];
      at = rank(test, row) % 2 ? test.odd : test.even;
    }
    const uint32_t word = __ballot_sync(kernel::kAllLanes, at == kAccept);
    if (kernel::lane_id() == 0) job.mask[row / 32] = word;
  }
}

}  // namespace match

extern "C" __global__ void __launch_bounds__(kThreads)
    filter_match(const MatchJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const MatchJob& job) { match::evaluate(job); });
}

}  // namespace filter
