// CRC-32 as in gzip (RFC 1952) and Parquet's pages.
//
// A CRC is a remainder of polynomials, whose constant term is the top bit. It is linear, so each
// thread sums every kThreads-th word by Horner's rule, and the sums are then moved to their places.
#pragma once

#include "device/kernel/bytes.cuh"

namespace checksum {

constexpr uint32_t kThreads = 512;
constexpr uint32_t kPolynomial = 0xedb88320;

__host__ __device__ constexpr uint32_t multiply(uint32_t a, uint32_t b) {
  uint32_t product = 0;
  for (; a != 0; a <<= 1) {
    if (a >> 31) product ^= b;
    b = b >> 1 ^ (b & 1 ? kPolynomial : 0);
  }
  return product;
}

// The factors that move a polynomial up, which the compiler works out.
struct Factors {
  uint32_t doublings[32] = {};       // by 2^i bytes
  uint32_t words[kThreads] = {};     // by i + 1 words
  uint32_t times_stride[1024] = {};  // each byte of a word, already moved by kThreads words

  constexpr Factors() {
    doublings[0] = 1u << 23;
    for (uint32_t i = 1; i < 32; i++) doublings[i] = multiply(doublings[i - 1], doublings[i - 1]);
    words[0] = doublings[2];
    for (uint32_t i = 1; i < kThreads; i++) words[i] = multiply(words[i - 1], words[0]);
    for (uint32_t i = 0; i < 1024; i++) {
      times_stride[i] = multiply(i % 256 << i / 256 * 8, words[kThreads - 1]);
    }
  }
};

__device__ constexpr Factors kFactors;

// Returns what the CRC of some bytes adds to that of a text in which others follow them.
__device__ inline uint32_t followed_by(uint32_t crc, uint32_t bytes) {
  for (; bytes != 0; bytes &= bytes - 1) crc = multiply(crc, kFactors.doublings[__ffs(bytes) - 1]);
  return crc;
}

// Lives in shared memory.
class Crc32 {
 public:
  // All threads of a block call it together, and get the same. Also a barrier.
  __device__ uint32_t of(const uint8_t* data, uint32_t size) {
    for (uint32_t i = threadIdx.x; i < 1024; i += kThreads) table_[i] = kFactors.times_stride[i];
    if (threadIdx.x == 0) total_ = 0;
    __syncthreads();

    // The words are counted from the end. Zeros before the first change nothing.
    const uint32_t after = 4 * threadIdx.x;
    uint32_t sum = 0;
    if (after < size) {
      const uint32_t first_end = (size - after - 1) % (4 * kThreads) + 1;
      const uint32_t taken = min(first_end, 4u);
      sum = kernel::load32(data + first_end - taken, taken) << 8 * (4 - taken);
#pragma unroll 4
      for (uint32_t end = first_end + 4 * kThreads; end <= size; end += 4 * kThreads) {
        sum = table_[sum & 0xff] ^ table_[256 + (sum >> 8 & 0xff)] ^
              table_[512 + (sum >> 16 & 0xff)] ^ table_[768 + (sum >> 24)] ^
              kernel::load32(data + end - 4);
      }
      sum = multiply(sum, kFactors.words[threadIdx.x]);
    }
    if (threadIdx.x == kThreads - 1)
      sum ^= ~followed_by(~0u, size);  // It starts and ends inverted.
    atomicXor(&total_, sum);
    __syncthreads();
    const uint32_t crc = total_;
    __syncthreads();
    return crc;
  }

 private:
  uint32_t table_[1024];
  uint32_t total_;
};

}  // namespace checksum
