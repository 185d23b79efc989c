// The driver's calls for streams and events. Only copies to and from pinned memory are left to wait
// for.
#include <utility>

#include "state.h"

namespace emulator {
namespace {

constexpr unsigned kEventDisableTiming = 2;

Result wait_for(Handle event) {
  const Object* found = state().events.find(event);
  if (found == nullptr) return kInvalidHandle;
  state().copies.finish(found->mark);
  return kSuccess;
}

void record(Handle event, uintptr_t stream) {
  Object* found = state().events.find(event);
  found->recorded = std::chrono::steady_clock::now();
  found->mark = state().copies.mark(stream);
  found->queried = false;
}

}  // namespace

EXPORT Result cuStreamCreate(Handle* stream, unsigned /*flags*/) {
  return call_in_context([&](Device& device) {
    *stream = state().streams.add({&device});
    return kSuccess;
  });
}

EXPORT Result cuStreamDestroy_v2(Handle stream) {
  auto destroy = [&](Device&) { return state().streams.remove(stream); };
  return call_on_stream(stream, unsafe(destroy), OnFailure::kRunAnyway);
}

EXPORT Result cuStreamSynchronize(Handle stream) {
  return call_in_order(stream, unsafe([](Device&) { return kSuccess; }));
}

// As on a GPU, the event may be another device's.
EXPORT Result cuStreamWaitEvent(Handle stream, Handle event, unsigned /*flags*/) {
  return call_on_stream(stream, [&](Device&) { return wait_for(event); });
}

EXPORT Result cuEventCreate(Handle* event, unsigned flags) {
  return call_in_context([&](Device& device) {
    *event = state().events.add({&device, (flags & kEventDisableTiming) == 0});
    return kSuccess;
  });
}

EXPORT Result cuEventDestroy_v2(Handle event) {
  return call_in_context([&](Device&) { return state().events.remove(event); },
                         OnFailure::kRunAnyway);
}

EXPORT Result cuEventRecord(Handle event, Handle stream) {
  return call_on_stream(stream, [&](Device& device) {
    if (!state().events.belongs(event, device)) return kInvalidHandle;
    record(event, stream);
    return kSuccess;
  });
}

EXPORT Result cuCtxRecordEvent(Device* context, Handle event) {
  return call_in_context([&](Device& device) {
    if (context != &device || !state().events.belongs(event, device)) return kInvalidHandle;
    if (Result refusal = check_context_wait(device)) return refusal;
    record(event, CopyEngine::kAllStreams);
    return kSuccess;
  });
}

EXPORT Result cuEventSynchronize(Handle event) {
  return call_in_context([&](Device&) { return wait_for(event); });
}

// An event with waiting copies is not ready the first time, and they have happened by the second.
EXPORT Result cuEventQuery(Handle event) {
  return call_in_context([&](Device&) {
    Object* found = state().events.find(event);
    if (found == nullptr) return kInvalidHandle;
    if (!std::exchange(found->queried, true) && state().copies.awaits(found->mark))
      return kNotReady;
    return wait_for(event);
  });
}

EXPORT Result cuEventElapsedTime(float* milliseconds, Handle start, Handle end) {
  return call_in_context([&](Device&) {
    const Object* first = state().events.find(start);
    const Object* last = state().events.find(end);
    for (const Object* event : {first, last}) {
      if (event == nullptr || !event->timed || !event->recorded) return kInvalidHandle;
    }
    *milliseconds =
        std::chrono::duration<float, std::milli>(*last->recorded - *first->recorded).count();
    return kSuccess;
  });
}

}  // namespace emulator
