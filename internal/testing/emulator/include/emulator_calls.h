// What emulated kernels call in the emulator. cuda_builtins.h builds CUDA's names from these.
#pragma once

#include <cstddef>
#include <cstdint>

namespace emulator {

constexpr int kWarpSize = 32;

// Grids and blocks have one dimension. With y and z as well, GCC would return this through the
// stack, at a quarter of the emulator's time.
struct Dim1 {
  unsigned x;
};

// Each of these is constant for the life of a thread.
[[gnu::const]] Dim1 thread_index();
[[gnu::const]] Dim1 block_index();
[[gnu::const]] Dim1 block_size();
[[gnu::const]] Dim1 grid_size();

// Each of these returns once every lane of the warp that has not exited has made the same call.
uint64_t shuffle(uint32_t mask, uint64_t value, unsigned source_lane);
uint32_t ballot(uint32_t mask, bool predicate);
uint32_t match_any(uint32_t mask, uint64_t value);
void sync_warp(uint32_t mask);

// Returns once every thread of the block that has not exited has reached the barrier on this source
// line, with the number of them whose predicate holds.
int barrier(bool predicate, int line);

// A thread's queue of asynchronous copies from global to shared memory.
void queue_copy(void* dst, const void* src, size_t size, size_t zero_fill);
void commit_copies();
void wait_for_copies(size_t batches_left_pending);

// The C library's functions, with their accesses checked.
void* checked_memcpy(void* dst, const void* src, size_t size);
void* checked_memset(void* dst, int value, size_t size);

}  // namespace emulator
