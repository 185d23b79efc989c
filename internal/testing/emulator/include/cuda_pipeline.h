// Stands in for the toolkit's header of the same name.
#pragma once

#include "emulator_calls.h"

inline void __pipeline_memcpy_async(void* dst, const void* src, size_t size, size_t zero_fill = 0) {
  emulator::queue_copy(dst, src, size, zero_fill);
}
inline void __pipeline_commit() { emulator::commit_copies(); }
inline void __pipeline_wait_prior(size_t batches) { emulator::wait_for_copies(batches); }
