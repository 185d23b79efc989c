// What tests can ask of the emulator. ../emulator.go documents each call.
#include "state.h"

namespace emulator {

// The twin of Counts in Go.
struct Counts {
  int64_t allocations, bytes, pinned, events, streams, contexts, modules, pools;
};

EXPORT void emulator_live(Counts* counts) {
  State& s = state();
  std::lock_guard lock(s.mutex);
  *counts = {};
  for (const Device& device : s.devices) {
    counts->allocations += device.heap.allocations();
    counts->bytes += device.heap.used();
    counts->contexts += device.context_references;
  }
  counts->pinned = s.pinned.allocations();
  counts->events = s.events.size();
  counts->streams = s.streams.size();
  counts->modules = s.modules.size();
  counts->pools = s.pools.size();
}

EXPORT int64_t emulator_calls() {
  std::lock_guard lock(state().mutex);
  return state().calls;
}

EXPORT int64_t emulator_faults() {
  std::lock_guard lock(state().mutex);
  return state().faults;
}

EXPORT void emulator_fail_call(int64_t n) {
  std::lock_guard lock(state().mutex);
  state().failing_call = state().calls + n;
}

EXPORT void emulator_lose_context(int64_t ordinal, int64_t after) {
  std::lock_guard lock(state().mutex);
  state().devices[ordinal].lost_from_call = state().calls + after + 1;
}

EXPORT void emulator_restore_context(int64_t ordinal) {
  std::lock_guard lock(state().mutex);
  state().devices[ordinal].lost_from_call = 0;
}

EXPORT void emulator_set_versions(int64_t driver, int64_t capability) {
  std::lock_guard lock(state().mutex);
  state().driver_version = driver > 0 ? driver : kDefaultDriverVersion;
  state().capability = capability > 0 ? capability : kDefaultCapability;
}

EXPORT void emulator_limit_memory(int64_t bytes) {
  std::lock_guard lock(state().mutex);
  state().memory = bytes > 0 ? bytes : kDefaultMemory;
}

}  // namespace emulator
