// The driver's calls for errors, devices and contexts.
#include <cstdio>

#include "state.h"

namespace emulator {
namespace {

// Values of CUdevice_attribute.
enum Attribute : int { kMultiprocessorCount = 16, kCapabilityMajor = 75, kCapabilityMinor = 76 };

// Few, so that capped grids loop even over a test's small input.
constexpr int kMultiprocessors = 2;

const char* name_of(Result result) {
  switch (result) {
    case kSuccess:
      return "CUDA_SUCCESS";
    case kInvalidValue:
      return "CUDA_ERROR_INVALID_VALUE";
    case kOutOfMemory:
      return "CUDA_ERROR_OUT_OF_MEMORY";
    case kInvalidDevice:
      return "CUDA_ERROR_INVALID_DEVICE";
    case kInvalidContext:
      return "CUDA_ERROR_INVALID_CONTEXT";
    case kInvalidHandle:
      return "CUDA_ERROR_INVALID_HANDLE";
    case kNotFound:
      return "CUDA_ERROR_NOT_FOUND";
    case kNotReady:
      return "CUDA_ERROR_NOT_READY";
    case kIllegalAddress:
      return "CUDA_ERROR_ILLEGAL_ADDRESS";
    case kMisalignedAddress:
      return "CUDA_ERROR_MISALIGNED_ADDRESS";
    case kLaunchFailed:
      return "CUDA_ERROR_LAUNCH_FAILED";
    case kCaptureUnsupported:
      return "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED";
    case kCaptureInvalidated:
      return "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED";
    case kUnknown:
      return "CUDA_ERROR_UNKNOWN";
  }
  return nullptr;
}

template <class Body>
Result call_on_device(int ordinal, Body body, OnFailure on_failure = OnFailure::kSkip) {
  return call(
      [&]() -> Result {
        if (ordinal < 0 || ordinal >= kDeviceCount) return kInvalidDevice;
        return body(state().devices[ordinal]);
      },
      on_failure);
}

}  // namespace

EXPORT Result cuGetErrorName(Result result, const char** name) {
  *name = name_of(result);
  return *name != nullptr ? kSuccess : kInvalidValue;
}

EXPORT Result cuInit(unsigned flags) {
  return call([&] { return flags == 0 ? kSuccess : kInvalidValue; });
}

EXPORT Result cuDriverGetVersion(int* version) {
  return call([&] {
    *version = state().driver_version;
    return kSuccess;
  });
}

EXPORT Result cuDeviceGetCount(int* count) {
  return call([&] {
    *count = kDeviceCount;
    return kSuccess;
  });
}

EXPORT Result cuDeviceGet(int* id, int ordinal) {
  return call_on_device(ordinal, [&](Device&) {
    *id = ordinal;
    return kSuccess;
  });
}

EXPORT Result cuDeviceGetName(char* name, int size, int id) {
  return call_on_device(id, [&](Device&) {
    snprintf(name, size, "Emulated GPU %d", id);
    return kSuccess;
  });
}

EXPORT Result cuDeviceGetAttribute(int* value, Attribute attribute, int id) {
  return call_on_device(id, [&](Device&) {
    switch (attribute) {
      case kMultiprocessorCount:
        *value = kMultiprocessors;
        return kSuccess;
      case kCapabilityMajor:
        *value = state().capability / 10;
        return kSuccess;
      case kCapabilityMinor:
        *value = state().capability % 10;
        return kSuccess;
    }
    return kInvalidValue;
  });
}

EXPORT Result cuDevicePrimaryCtxRetain(Device** context, int id) {
  return call_on_device(id, [&](Device& device) {
    device.context_references++;
    *context = &device;
    return kSuccess;
  });
}

EXPORT Result cuDevicePrimaryCtxRelease_v2(int id) {
  auto release = [](Device& device) {
    if (device.context_references == 0) return kInvalidContext;
    device.context_references--;
    return kSuccess;
  };
  return call_on_device(id, release, OnFailure::kRunAnyway);
}

EXPORT Result cuCtxSynchronize() {
  return call_in_context([](Device& device) {
    if (Result refusal = check_context_wait(device)) return refusal;
    state().copies.finish_all();
    return kSuccess;
  });
}

// Pushing and popping a context only touch the thread's own stack. They surround every other call,
// so they are neither counted nor made to fail.

EXPORT Result cuCtxPushCurrent_v2(Device* context) {
  for (Device& device : state().devices) {
    if (&device != context) continue;
    contexts.push_back(context);
    return kSuccess;
  }
  return kInvalidContext;
}

EXPORT Result cuCtxPopCurrent_v2(Device** context) {
  if (contexts.empty()) return kInvalidContext;
  if (context != nullptr) *context = contexts.back();
  contexts.pop_back();
  return kSuccess;
}

}  // namespace emulator
