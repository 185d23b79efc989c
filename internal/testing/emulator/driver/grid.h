// Runs a kernel's grid on the calling OS thread: one block after another, its threads as fibers.
// Only one grid may run at a time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "result.h"

namespace emulator {

constexpr unsigned kMaxThreads = 1024;
constexpr size_t kStackSize = 256 << 10;

struct Launch {
  const char* name;
  void (*kernel)(const void* jobs, uint32_t count);
  unsigned blocks, threads;
  const void* jobs;
  uint32_t count;
};

Result run_grid(const Launch& launch);

// Called on a kernel's thread: says what went wrong on stderr, abandons the grid, and makes
// run_grid return the result.
[[noreturn, gnu::format(printf, 2, 3)]] void fault(Result result, const char* format, ...);

// The lowest address of the running thread's stack.
inline uintptr_t running_stack;

}  // namespace emulator
