// Reads the value at one path of a VARIANT column, a thread to a slot. See extract.go.
#include "device/kernel/kernel.cuh"
#include "device/kernel/warp.cuh"
#include "stages/extract/target.cuh"

namespace extract {

constexpr uint32_t kThreads = 256;
constexpr uint32_t kMalformed = 255;

struct Column {
  const uint32_t* validity;
  const uint32_t* indices;
  const uint32_t* offsets;
  const uint8_t* data;
  uint64_t size;
  uint32_t entries;
  uint32_t width;
  uint32_t kind;
  uint32_t scale;

  __device__ bool has(uint32_t slot) const {
    return entries > 0 && (!validity || validity[slot / 32] >> (slot % 32) & 1);
  }

  __device__ Span bytes(uint32_t slot) const {
    if (!has(slot)) return {};
    if (indices) slot = indices[slot];
    if (!offsets) return {data + uint64_t{slot} * width, width};
    return {data + offsets[slot], offsets[slot + 1] - offsets[slot]};
  }

  __device__ Value typed(uint32_t slot) const {
    const bool is_false = kind == kTrue && !(data[slot / 8] >> (slot % 8) & 1);
    return {is_false ? uint32_t{kFalse} : kind, scale, bytes(slot)};
  }
};

struct Found {
  uint64_t bytes;
  uint32_t values;
  uint32_t fault;
};

struct FindJob {
  Column metadata;
  Column value;
  Column typed;
  const Step* steps;
  Target target;
  uint8_t* out;
  uint32_t* validity;
  Found* found;
  uint32_t step_count;
  uint32_t from;
  uint32_t to;
};

struct JoinJob {
  const Span* spans;
  uint8_t* offsets;
  uint8_t* data;
  uint32_t* sums;
  uint64_t start;
  uint32_t from;
  uint32_t to;
  bool large;
};

namespace finding {

using conversion::Wide;

struct Slot {
  Wide bits = 0;
  uint32_t fault = 0;
  bool valid = false;

  __device__ void read(const FindJob& job, uint32_t slot) {
    Value value = {};
    if (job.typed.has(slot)) {
      value = job.typed.typed(slot);
    } else if (job.value.has(slot) &&
               !encoding::follow(job.metadata.bytes(slot), job.value.bytes(slot), job.steps,
                                 job.step_count, value)) {
      fault = kMalformed;
      return;
    }
    if (value.type == kNull) return;
    valid = (job.target.takes >> value.type & 1) && conversion::convert(value, job.target, bits);
    if (!valid && job.target.strict) fault = value.type;
  }

  __device__ void store(uint8_t* out, uint32_t slot, uint32_t width) const {
    if (width == 1) out[slot] = bits;
    if (width == 2) reinterpret_cast<uint16_t*>(out)[slot] = bits;
    if (width == 4) reinterpret_cast<uint32_t*>(out)[slot] = bits;
    if (width == 8) reinterpret_cast<uint64_t*>(out)[slot] = bits;
    if (width == 16) reinterpret_cast<Wide*>(out)[slot] = bits;
  }
};

// The loop's bounds are the same for a whole warp, so all its lanes reach the ballots.
__device__ inline void find(const FindJob& job) {
  constexpr uint32_t kNoFault = ~0u, kFaultBits = 8;
  __shared__ uint32_t first_fault;  // below its place in the job
  if (threadIdx.x == 0) first_fault = kNoFault;
  __syncthreads();
  const uint32_t slots = job.to - job.from;
  uint64_t bytes = 0;
  uint32_t values = 0;
  for (uint32_t i = threadIdx.x; i - kernel::lane_id() < slots; i += kThreads) {
    Slot own;
    if (i < slots) {
      own.read(job, job.from + i);
      own.store(job.out, job.from + i, job.target.width);
    }
    if (own.fault) atomicMin(&first_fault, i << kFaultBits | own.fault);
    if (job.target.form == kStrings) bytes += own.bits >> 64;
    values += own.valid;
    const uint32_t validity = __ballot_sync(kernel::kAllLanes, own.valid);
    const uint32_t bits = __ballot_sync(kernel::kAllLanes, own.bits != 0);
    if (kernel::lane_id() != 0) continue;
    job.validity[(job.from + i) / 32] = validity;
    if (job.target.form == kBits) reinterpret_cast<uint32_t*>(job.out)[(job.from + i) / 32] = bits;
  }
  bytes = kernel::block_sum<kThreads>(bytes);
  values = kernel::block_sum<kThreads>(values);
  if (threadIdx.x != 0) return;
  *job.found = {bytes, values, first_fault == kNoFault ? 0 : first_fault % (1 << kFaultBits)};
}

// A thread copies a short string, and its warp a long one.
__device__ inline void join(const JoinJob& job) {
  constexpr uint32_t kShort = 32;
  const auto set_offset = [&](uint64_t i, uint64_t offset) {
    job.sums[i] = offset;
    if (job.large) {
      reinterpret_cast<uint64_t*>(job.offsets)[i] = offset;
    } else {
      reinterpret_cast<uint32_t*>(job.offsets)[i] = offset;
    }
  };
  if (job.from == 0 && threadIdx.x == 0) set_offset(0, 0);
  uint64_t start = job.start;
  for (uint64_t first = job.from; first < job.to; first += kThreads) {
    const uint64_t slot = first + threadIdx.x;
    const Span own = slot < job.to ? job.spans[slot] : Span{};
    const auto sizes = kernel::block_scan<kThreads>(own.size);
    const uint64_t at = start + sizes.before;
    start += sizes.total;
    if (slot < job.to) set_offset(slot + 1, at + own.size);
    for (uint32_t i = 0; own.size <= kShort && i < own.size; i++) job.data[at + i] = own.data[i];
    uint32_t long_ones = __ballot_sync(kernel::kAllLanes, own.size > kShort);
    for (; long_ones != 0; long_ones &= long_ones - 1) {
      const uint32_t lane = __ffs(long_ones) - 1;
      const Span text = job.spans[slot - kernel::lane_id() + lane];
      uint8_t* out = job.data + __shfl_sync(kernel::kAllLanes, at, lane);
      for (uint64_t i = kernel::lane_id(); i < text.size; i += kernel::kWarpSize)
        out[i] = text.data[i];
    }
  }
}

}  // namespace finding

extern "C" __global__ void __launch_bounds__(kThreads)
    extract_find(const FindJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const FindJob& job) { finding::find(job); });
}

extern "C" __global__ void __launch_bounds__(kThreads)
    extract_join(const JoinJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const JoinJob& job) { finding::join(job); });
}

}  // namespace extract
