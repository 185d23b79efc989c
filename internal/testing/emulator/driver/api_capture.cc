// The driver's calls for stream capture. They model only what invalidates a capture: work queued on
// a captured stream still runs at once, and a graph is empty.
#include <utility>

#include "state.h"

namespace emulator {
namespace {

// Values of CUstreamCaptureStatus.
enum CaptureStatus : int { kNone = 0, kActive = 1, kInvalidated = 2 };

thread_local CaptureMode thread_mode = kGlobal;

template <class Predicate>
Result invalidate_if(Predicate conflicts) {
  Result result = kSuccess;
  for (auto& [stream, capture] : state().captures) {
    if (!conflicts(capture)) continue;
    capture.invalidated = true;
    result = kCaptureUnsupported;
  }
  return result;
}

}  // namespace

Result check_unsafe_call() {
  return invalidate_if([](const Capture& capture) {
    if (thread_mode == kRelaxed || capture.mode == kRelaxed) return false;
    return capture.thread == std::this_thread::get_id() ||
           (thread_mode == kGlobal && capture.mode == kGlobal);
  });
}

Result check_context_wait(const Device& device) {
  return invalidate_if([&](const Capture& capture) { return capture.device == &device; });
}

// It only touches the thread's own state, so it is neither counted nor made to fail.
EXPORT Result cuThreadExchangeStreamCaptureMode(CaptureMode* mode) {
  if (*mode < kGlobal || *mode > kRelaxed) return kInvalidValue;
  std::swap(*mode, thread_mode);
  return kSuccess;
}

EXPORT Result cuStreamBeginCapture_v2(Handle stream, CaptureMode mode) {
  return call_on_stream(stream, [&](Device& device) {
    const Capture capture = {&device, mode, std::this_thread::get_id()};
    return state().captures.emplace(stream, capture).second ? kSuccess : kInvalidValue;
  });
}

EXPORT Result cuStreamIsCapturing(Handle stream, CaptureStatus* status) {
  return call_on_stream(stream, [&](Device&) {
    auto found = state().captures.find(stream);
    *status = kNone;
    if (found != state().captures.end()) {
      *status = found->second.invalidated ? kInvalidated : kActive;
    }
    return kSuccess;
  });
}

EXPORT Result cuStreamEndCapture(Handle stream, Handle* graph) {
  return call_on_stream(stream, [&](Device&) {
    auto ended = state().captures.extract(stream);
    if (ended.empty()) return kInvalidValue;
    *graph = ended.mapped().invalidated ? 0 : stream;
    return ended.mapped().invalidated ? kCaptureInvalidated : kSuccess;
  });
}

EXPORT Result cuGraphDestroy(Handle graph) { return graph != 0 ? kSuccess : kInvalidValue; }

}  // namespace emulator
