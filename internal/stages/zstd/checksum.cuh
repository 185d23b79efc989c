// XXH64 with a seed of 0, whose low half is a frame's checksum. See xxHash's doc/xxhash_spec.md.
//
// Its four accumulators are chains that cannot be split. So the whole block loads the input and
// does the one multiplication that is not on a chain, and four threads do the rest.
#pragma once

#include "device/kernel/bytes.cuh"
#include "stages/decompress/block.cuh"

namespace zstd {

// Lives in shared memory.
class Checksum {
 public:
  // Returns the same to all threads. Also a barrier.
  __device__ uint32_t of(const uint8_t* data, uint32_t size) {
    const uint32_t words = size / kStripe * kChains;
    const uint32_t chain = threadIdx.x;
    uint64_t sum = chain == 0   ? kPrime1 + kPrime2
                   : chain == 1 ? kPrime2
                   : chain == 2 ? 0
                                : -kPrime1;
    for (uint32_t first = 0; first < words; first += kWords) {
      const uint32_t count = min(words - first, uint32_t{kWords});
#pragma unroll 4
      for (uint32_t i = threadIdx.x; i < count; i += decompress::kThreads) {
        words_[i] = load<uint64_t>(data + 8 * (first + i)) * kPrime2;
      }
      __syncthreads();
      if (chain < kChains) {
#pragma unroll 8
        for (uint32_t i = chain; i < count; i += kChains) sum = mix(sum + words_[i]);
      }
      __syncthreads();
    }
    if (chain < kChains) words_[chain] = sum;
    __syncthreads();
    const uint64_t hash = (words > 0 ? merge() : kPrime5) + size;
    __syncthreads();
    return finish(hash, data + 8 * words, size % kStripe);
  }

 private:
  static constexpr uint64_t kPrime1 = 0x9e3779b185ebca87, kPrime2 = 0xc2b2ae3d27d4eb4f,
                            kPrime3 = 0x165667b19e3779f9, kPrime4 = 0x85ebca77c2b2ae63,
                            kPrime5 = 0x27d4eb2f165667c5;
  static constexpr uint32_t kChains = 4, kStripe = 8 * kChains, kWords = 2048;

  // Touches no other byte, since those after a frame may not be written yet.
  template <typename T>
  __device__ static T load(const uint8_t* p) {
    if (kernel::misalignment<T>(p) == 0) return *reinterpret_cast<const T*>(p);
    T value = 0;
#pragma unroll
    for (uint32_t i = 0; i < sizeof(T); i++) value |= T{p[i]} << 8 * i;
    return value;
  }

  __device__ static uint64_t rotate(uint64_t x, uint32_t n) { return x << n | x >> (64 - n); }
  __device__ static uint64_t mix(uint64_t x) { return rotate(x, 31) * kPrime1; }

  __device__ uint64_t merge() const {
    uint64_t hash =
        rotate(words_[0], 1) + rotate(words_[1], 7) + rotate(words_[2], 12) + rotate(words_[3], 18);
    for (uint32_t i = 0; i < kChains; i++) {
      hash = (hash ^ mix(words_[i] * kPrime2)) * kPrime1 + kPrime4;
    }
    return hash;
  }

  __device__ static uint32_t finish(uint64_t hash, const uint8_t* rest, uint32_t size) {
    for (; size >= 8; rest += 8, size -= 8) {
      hash = rotate(hash ^ mix(load<uint64_t>(rest) * kPrime2), 27) * kPrime1 + kPrime4;
    }
    for (; size >= 4; rest += 4, size -= 4) {
      hash = rotate(hash ^ load<uint32_t>(rest) * kPrime1, 23) * kPrime2 + kPrime3;
    }
    for (; size > 0; rest++, size--) hash = rotate(hash ^ *rest * kPrime5, 11) * kPrime1;
    hash = (hash ^ hash >> 33) * kPrime2;
    hash = (hash ^ hash >> 29) * kPrime3;
    return hash ^ hash >> 32;
  }

  uint64_t words_[kWords];
};

}  // namespace zstd
