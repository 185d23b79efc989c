// What nvcc gives every kernel without an #include, for the host compiler. The Makefile includes it
// ahead of each .cu file. When a kernel needs another built-in, add it here.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "emulator_calls.h"

#define __global__ __attribute__((externally_visible, visibility("default")))
#define __device__
#define __host__
#define __constant__
#define __shared__ static  // one block runs at a time
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))
#define alignas(n) __align__(n)  // nvcc takes it after __shared__; C++ does not after static

#define threadIdx (::emulator::thread_index())
#define blockIdx (::emulator::block_index())
#define blockDim (::emulator::block_size())
#define gridDim (::emulator::grid_size())

#define memcpy ::emulator::checked_memcpy
#define memset ::emulator::checked_memset

struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
inline uint2 make_uint2(unsigned x, unsigned y) { return {x, y}; }
inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }

// Warps. A width below 32 splits the warp into segments that shuffle separately.

template <class T>
auto __shfl_sync(unsigned mask, T value, int lane, int width = 32) {
  static_assert(std::is_integral_v<decltype(+value)>);
  unsigned source = (threadIdx.x % 32 & -width) | (lane & (width - 1));
  return static_cast<decltype(+value)>(emulator::shuffle(mask, value, source));
}
template <class T>
auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  unsigned lane = threadIdx.x % width;
  delta %= 32;
  return __shfl_sync(mask, value, delta <= lane ? lane - delta : lane, width);
}
template <class T>
auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  unsigned lane = threadIdx.x % width;
  delta %= 32;
  return __shfl_sync(mask, value, lane + delta < unsigned(width) ? lane + delta : lane, width);
}
template <class T>
auto __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32) {
  unsigned lane = threadIdx.x % 32, source = (lane ^ flip) % 32;
  return __shfl_sync(mask, value, source <= (lane | (width - 1)) ? source : lane);
}
inline unsigned __ballot_sync(unsigned mask, int holds) { return emulator::ballot(mask, holds); }
inline int __any_sync(unsigned mask, int holds) { return emulator::ballot(mask, holds) != 0; }
inline int __all_sync(unsigned mask, int holds) { return emulator::ballot(mask, !holds) == 0; }
inline unsigned __match_any_sync(unsigned mask, uint64_t v) { return emulator::match_any(mask, v); }
inline void __syncwarp(unsigned mask = ~0u) { emulator::sync_warp(mask); }

// Blocks. Threads take turns, so fences have nothing to order and any update is atomic.

#define __syncthreads() void(::emulator::barrier(false, __LINE__))
#define __syncthreads_count(holds) ::emulator::barrier(holds, __LINE__)
#define __syncthreads_or(holds) int(::emulator::barrier(holds, __LINE__) != 0)
#define __syncthreads_and(holds) int(::emulator::barrier(!(holds), __LINE__) == 0)
inline void __threadfence() {}
inline void __threadfence_block() {}

#define EMULATOR_ATOMIC(name, update)             \
  template <class T>                              \
  T name(T* p, std::remove_volatile_t<T> value) { \
    T old = *p;                                   \
    *p = update;                                  \
    return old;                                   \
  }
EMULATOR_ATOMIC(atomicAdd, T(std::make_unsigned_t<T>(old) + value))
EMULATOR_ATOMIC(atomicOr, old | value)
EMULATOR_ATOMIC(atomicXor, old ^ value)
EMULATOR_ATOMIC(atomicAnd, value& old)
EMULATOR_ATOMIC(atomicMin, value < old ? value : old)
EMULATOR_ATOMIC(atomicMax, value > old ? value : old)
EMULATOR_ATOMIC(atomicExch, value)
template <class T>
T atomicCAS(T* p, std::remove_volatile_t<T> expected, std::remove_volatile_t<T> value) {
  return atomicExch(p, *p == expected ? value : *p);
}

// Integers. As in CUDA, min and max convert their operands the way arithmetic does.

template <class A, class B, class T = decltype(A() + B())>
T min(A a, B b) {
  return T(a) < T(b) ? T(a) : T(b);
}
template <class A, class B, class T = decltype(A() + B())>
T max(A a, B b) {
  return T(a) > T(b) ? T(a) : T(b);
}
template <class T>
T __ldg(const T* p) {
  return *p;
}
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t{a} * b >> 32; }

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t{high} << 32 | low) << min(shift, 32) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t{high} << 32 | low) >> min(shift, 32);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift % 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift % 32);
}

inline unsigned __brev(unsigned x) {
  x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
  x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
  x = (x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f);
  return __builtin_bswap32(x);
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  uint64_t bytes = uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; i++) result |= (bytes >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}
inline unsigned __vcmpne4(unsigned a, unsigned b) {
  unsigned result = 0;
  for (unsigned byte = 0xff; byte != 0; byte <<= 8) result |= (a ^ b) & byte ? byte : 0;
  return result;
}
inline unsigned __vcmpeq4(unsigned a, unsigned b) { return ~__vcmpne4(a, b); }

// Floats, and their bits.

#define EMULATOR_BIT_CAST(name, From, To) \
  inline To name(From from) { return __builtin_bit_cast(To, from); }
EMULATOR_BIT_CAST(__uint_as_float, unsigned, float)
EMULATOR_BIT_CAST(__float_as_uint, float, unsigned)
EMULATOR_BIT_CAST(__longlong_as_double, long long, double)
EMULATOR_BIT_CAST(__double_as_longlong, double, long long)
