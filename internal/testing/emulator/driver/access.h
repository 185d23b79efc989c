// Decides what memory a kernel may touch: live allocations of its device, pinned memory, shared
// variables, its own thread's stack and, to read, constants.
#pragma once

#include <cstddef>

#include "heap.h"

namespace emulator {

enum class Access { kRead, kWrite };

// Sets the heaps that the next grid may touch.
void expose_heaps(const Heap& device, const Heap& pinned);

// Faults the running thread unless it may make the access.
void check_access(const void* p, size_t size, Access access);

bool is_shared(const void* p);

// Reports whether p points into this library, and so not into one that it depends on.
bool is_in_library(const void* p);

void poison_shared_memory();

}  // namespace emulator
