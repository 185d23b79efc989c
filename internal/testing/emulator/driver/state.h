// The emulated driver's state, and the frame around each of its calls.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "copy_engine.h"
#include "heap.h"
#include "result.h"

#define EXPORT extern "C" [[gnu::visibility("default")]]

namespace emulator {

constexpr int kDeviceCount = 2;
constexpr size_t kDefaultMemory = size_t{16} << 30;
constexpr int kDefaultDriverVersion = 12000, kDefaultCapability = 75;  // the oldest that serve

// A device, and as a handle its primary context.
struct Device {
  Heap heap;
  size_t peak = 0;  // of heap.used()
  int context_references = 0;
  uintptr_t last_pool = 0;     // to allocate; the heap does not tell pools apart
  int64_t lost_from_call = 0;  // the first call at which the context is lost, unless it is 0
};

// A stream, an event, a pool or a module. Each belongs to a device.
struct Object {
  Device* device;
  bool timed = false;  // events only
  std::optional<std::chrono::steady_clock::time_point> recorded = std::nullopt;
  CopyEngine::Mark mark = {};
  bool queried = false;  // since it was recorded
};

using Handle = uintptr_t;
constexpr Handle kDefaultStream = 0;

// Handles are never reused, so that one used after its object is gone is always refused.
class Objects {
 public:
  Handle add(const Object& object) {
    objects_[++last_handle_] = object;
    return last_handle_;
  }
  Object* find(Handle handle) {
    auto found = objects_.find(handle);
    return found == objects_.end() ? nullptr : &found->second;
  }
  bool belongs(Handle handle, const Device& device) {
    const Object* object = find(handle);
    return object != nullptr && object->device == &device;
  }
  Result remove(Handle handle) { return objects_.erase(handle) ? kSuccess : kInvalidHandle; }
  size_t size() const { return objects_.size(); }

 private:
  static inline Handle last_handle_ = 0x1000;
  std::map<Handle, Object> objects_;
};

// Values of CUstreamCaptureMode.
enum CaptureMode : int { kGlobal = 0, kThreadLocal = 1, kRelaxed = 2 };

// The capture of a stream into a graph.
struct Capture {
  const Device* device;
  CaptureMode mode;
  std::thread::id thread;  // that began it
  bool invalidated = false;
};

// Each of these invalidates the captures that forbid a call of its kind, and then returns an error.
Result check_unsafe_call();
Result check_context_wait(const Device& device);

struct State {
  std::mutex mutex;  // held for the whole of every call, launches included
  Device devices[kDeviceCount];
  Heap pinned;
  CopyEngine copies;
  Objects streams, events, pools, modules;
  std::map<Handle, Capture> captures;  // by stream
  size_t memory = kDefaultMemory;      // of each device
  int driver_version = kDefaultDriverVersion, capability = kDefaultCapability;
  int64_t calls = 0;
  int64_t faults = 0;  // launches that a kernel failed, and frees that came too soon
  int64_t failing_call = 0;
};

// Made at first use and never destroyed: other threads may still call while the process exits.
inline State& state() {
  static State* const instance = new State;
  return *instance;
}

// The calling thread's stack of contexts.
inline thread_local std::vector<Device*> contexts;

// A call that a test makes fail does nothing, except that one which releases something still
// releases it. Its caller can do no more than report the error, and must not seem to leak.
enum class OnFailure { kSkip, kRunAnyway };

// Runs a driver call that needs no context.
template <class Body>
Result call(Body body, OnFailure on_failure = OnFailure::kSkip) {
  State& s = state();
  std::lock_guard lock(s.mutex);
  if (++s.calls != s.failing_call) return body();
  if (on_failure == OnFailure::kRunAnyway) body();
  return kUnknown;
}

// Runs a driver call that a capture allows, with the device of the current context.
template <class Body>
Result safe_call_in_context(Body body, OnFailure on_failure) {
  auto in_context = [&]() -> Result {
    if (contexts.empty()) return kInvalidContext;
    Device& device = *contexts.back();
    if (device.lost_from_call == 0 || state().calls < device.lost_from_call) return body(device);
    state().copies.abandon(device.heap);
    if (on_failure == OnFailure::kRunAnyway) body(device);
    return kIllegalAddress;
  };
  return call(in_context, on_failure);
}

// Makes a call's body "potentially unsafe" during a capture. NVIDIA does not list those calls, so
// here they are all that need a context and do more than queue work on a stream.
template <class Body>
auto unsafe(Body body) {
  return [=](Device& device) -> Result {
    const Result refusal = check_unsafe_call();
    return refusal != kSuccess ? refusal : body(device);
  };
}

// Runs a driver call with the device of the current context.
template <class Body>
Result call_in_context(Body body, OnFailure on_failure = OnFailure::kSkip) {
  return safe_call_in_context(unsafe(body), on_failure);
}

// Runs a driver call that names a stream of the current context.
template <class Body>
Result call_on_stream(Handle stream, Body body, OnFailure on_failure = OnFailure::kSkip) {
  return safe_call_in_context(
      [&](Device& device) -> Result {
        const bool known = stream == kDefaultStream || state().streams.belongs(stream, device);
        return known ? body(device) : kInvalidHandle;
      },
      on_failure);
}

// Runs a driver call whose work is done at once, after the stream's waiting copies.
template <class Body>
Result call_in_order(Handle stream, Body body, OnFailure on_failure = OnFailure::kSkip) {
  return call_on_stream(
      stream,
      [&](Device& device) -> Result {
        state().copies.finish_stream(stream);
        return body(device);
      },
      on_failure);
}

}  // namespace emulator
