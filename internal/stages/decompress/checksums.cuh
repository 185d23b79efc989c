// The checksums of gzip (RFC 1952) and zlib (RFC 1950). All threads of a block call them together.
#pragma once

#include "device/kernel/bytes.cuh"
#include "device/kernel/warp.cuh"
#include "stages/decompress/block.cuh"

namespace decompress {

// A CRC-32 is a remainder of polynomials, whose constant term is the top bit. It is linear, so each
// thread sums every kThreads-th word by Horner's rule, and the sums are then moved to their places.
class Crc32 {
 public:
  // Also a barrier.
  __device__ uint32_t of(const uint8_t* data, uint32_t size) {
    const uint32_t stride = power(4 * kThreads);
    for (uint32_t i = threadIdx.x; i < 4 * 256; i += kThreads) {
      times_stride_[i / 256][i % 256] = multiply(i % 256 << i / 256 * 8, stride);
    }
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
        sum = times_stride_[0][sum & 0xff] ^ times_stride_[1][sum >> 8 & 0xff] ^
              times_stride_[2][sum >> 16 & 0xff] ^ times_stride_[3][sum >> 24] ^
              kernel::load32(data + end - 4);
      }
      sum = multiply(sum, power(after + 4));
    }
    if (threadIdx.x == kThreads - 1)
      sum ^= ~multiply(~0u, power(size));  // It starts and ends inverted.
    atomicXor(&total_, sum);
    __syncthreads();
    const uint32_t crc = total_;
    __syncthreads();
    return crc;
  }

 private:
  __device__ static uint32_t multiply(uint32_t a, uint32_t b) {
    constexpr uint32_t kPolynomial = 0xedb88320;
    uint32_t product = 0;
    for (; a != 0; a <<= 1) {
      if (a >> 31) product ^= b;
      b = b >> 1 ^ (b & 1 ? kPolynomial : 0);
    }
    return product;
  }

  // Returns what moves a polynomial up by some bytes.
  __device__ static uint32_t power(uint32_t bytes) {
    uint32_t result = 1u << 31;
    for (uint32_t square = 1u << 23; bytes != 0; bytes /= 2, square = multiply(square, square)) {
      if (bytes % 2) result = multiply(result, square);
    }
    return result;
  }

  uint32_t times_stride_[4][256];
  uint32_t total_;
};

// Also a barrier. A thread's sums stay below 2^62.
__device__ inline uint32_t adler32(const uint8_t* data, uint32_t size) {
  constexpr uint32_t kPrime = 65521;
  uint64_t low = 0, high = 0;
  for (uint32_t i = threadIdx.x; i < size; i += kThreads) {
    low += data[i];
    high += uint64_t{size - i} * data[i];
  }
  const uint64_t sums = kernel::block_sum<kThreads>(high % kPrime << 32 | low % kPrime);
  return ((sums >> 32) + size) % kPrime << 16 | ((sums & 0xffffffff) + 1) % kPrime;
}

}  // namespace decompress
