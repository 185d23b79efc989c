// Writes fixed-width values as their Arrow type, one thread to a slot. See fixed.go.
#include "device/kernel/fill.cuh"
#include "stages/gather/convert.cuh"

namespace gather {

enum Conversion : uint32_t {
  kCopy = 0,
  kLittleEndian = 1,
  kBigEndian = 2,
  kInt96 = 3,
  kBool = 4,
  kIndex = 5,
  kWholeInt96 = 6,
  kWideInt96 = 7,
};

struct FixedJob {
  Source source;
  Span span;
  uint8_t* out;
  kernel::Code* status;
  uint32_t width;
  Conversion conversion;
  uint32_t parameter;
};

namespace fixed {

template <uint32_t kWords>
struct alignas(16) Wide {
  int64_t words[kWords];
};

// Stores convert(value) in each slot that has a value, and zeros in the others.
template <typename T, typename Convert>
__device__ __forceinline__ void store(const FixedJob& job, Convert convert) {
  T* __restrict__ out = reinterpret_cast<T*>(job.out);
  if (const Span& span = job.span; !span.present) {
    constexpr uint32_t kInFlight = sizeof(T) <= 4 ? 8 : 32 / sizeof(T);
    const uint32_t first = span.value + (span.from - span.first);
    return kernel::block_fill<kThreads, kInFlight>(
        out + span.from, span.to - span.from,
        [&](uint32_t i) { return static_cast<T>(convert(first + i)); });
  }
  each_slot(job.span, [&](const Slot& slot) {
    const T value = slot.present ? static_cast<T>(convert(slot.value)) : T{};
    if (slot.inside) out[slot.index] = value;
  });
}

__device__ void copy(const FixedJob& job) {
  const auto at = [&](uint32_t value) {
    return job.source.data + static_cast<uint64_t>(entry(job.source, value)) * job.source.width;
  };
  switch (job.width) {
    case 1:
      return store<uint8_t>(job, [&](uint32_t v) { return *at(v); });
    case 2:
      return store<uint16_t>(job, [&](uint32_t v) { return kernel::load32(at(v), 2); });
    case 4:
      return store<uint32_t>(job, [&](uint32_t v) { return kernel::load32(at(v)); });
    case 8:
      return store<uint64_t>(job, [&](uint32_t v) { return kernel::load64(at(v)); });
  }
  // Any other width: a warp's 32 slots are one stretch of bytes, which its lanes write in turn.
  each_slot(job.span, [&](const Slot& slot) {
    const uint32_t lane = kernel::lane_id();
    const uint32_t inside = __ballot_sync(kernel::kAllLanes, slot.inside);
    const uint64_t own = slot.present ? reinterpret_cast<uint64_t>(at(slot.value)) : 0;
    uint8_t* out = job.out + (slot.index - lane) * job.width;
    for (uint64_t i = lane; i < uint64_t{kernel::kWarpSize} * job.width; i += kernel::kWarpSize) {
      const uint32_t owner = i / job.width;
      const auto* value =
          reinterpret_cast<const uint8_t*>(__shfl_sync(kernel::kAllLanes, own, owner));
      if (inside >> owner & 1) out[i] = value ? value[i % job.width] : 0;
    }
  });
}

template <typename T, typename Narrow>
__device__ __forceinline__ void store_decimals(const FixedJob& job, Narrow narrow) {
  store<T>(job, [&](uint32_t value) {
    const Bytes bytes = locate(job.source, value);
    if (bytes.size == 0) {
      kernel::report(job.status, kernel::kBadValueSize);
      return T{};
    }
    const Integer integer(bytes, job.conversion == kBigEndian);
    if (!integer.fits(sizeof(T))) kernel::report(job.status, kernel::kValueOutOfRange);
    return static_cast<T>(narrow(integer));
  });
}

__device__ void decimals(const FixedJob& job) {
  switch (job.width) {
    case 4:
      return store_decimals<uint32_t>(job, [](const Integer& n) { return n.word(0); });
    case 8:
      return store_decimals<uint64_t>(job, [](const Integer& n) { return n.word(0); });
    case 16:
      return store_decimals<Wide<2>>(
          job, [](const Integer& n) { return Wide<2>{{n.word(0), n.word(1)}}; });
    case 32:
      return store_decimals<Wide<4>>(job, [](const Integer& n) {
        return Wide<4>{{n.word(0), n.word(1), n.word(2), n.word(3)}};
      });
  }
}

__device__ void timestamps(const FixedJob& job) {
  const Clock clock(job.parameter);
  store<int64_t>(job, [&](uint32_t value) {
    int64_t units;
    const SplitInt96 time(locate(job.source, value).data);
    if (!clock.convert(time, &units) ||
        (job.conversion == kWholeInt96 && time.nanos % job.parameter != 0)) {
      kernel::report(job.status, kernel::kValueOutOfRange);
    }
    return units;
  });
}

__device__ void wide_timestamps(const FixedJob& job) {
  store<__int128_t>(job, [&](uint32_t value) {
    const SplitInt96 time(locate(job.source, value).data);
    return static_cast<__int128_t>(time.days) * kNanosPerDay + time.nanos;
  });
}

__device__ void bools(const FixedJob& job) {
  each_slot(job.span, [&](const Slot& slot) {
    uint32_t bit = slot.present ? entry(job.source, slot.value) : 0;
    if (slot.present && job.source.data) bit = job.source.data[bit / 8] >> (bit % 8) & 1;
    const uint32_t word = __ballot_sync(kernel::kAllLanes, bit);
    if (kernel::lane_id() == 0 && word) {
      atomicOr(reinterpret_cast<uint32_t*>(job.out) + slot.index / 32, word);
    }
  });
}

}  // namespace fixed

extern "C" __global__ void __launch_bounds__(kThreads)
    gather_fixed(const FixedJob* jobs, uint32_t count) {
  kernel::block_per_job(jobs, count, [](const FixedJob& job) {
    switch (job.conversion) {
      case kCopy:
        return fixed::copy(job);
      case kLittleEndian:
      case kBigEndian:
        return fixed::decimals(job);
      case kInt96:
      case kWholeInt96:
        return fixed::timestamps(job);
      case kWideInt96:
        return fixed::wide_timestamps(job);
      case kBool:
        return fixed::bools(job);
      case kIndex:
        return fixed::store<uint32_t>(
            job, [&](uint32_t value) { return entry(job.source, value) + job.parameter; });
    }
  });
}

}  // namespace gather
