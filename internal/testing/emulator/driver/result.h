// What every part of the emulator shares.
#pragma once

#include <cstdint>

namespace emulator {

// The driver's CUresult.
enum Result : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidDevice = 101,
  kInvalidContext = 201,
  kInvalidHandle = 400,
  kNotFound = 500,
  kNotReady = 600,
  kIllegalAddress = 700,
  kMisalignedAddress = 716,
  kLaunchFailed = 719,
  kCaptureUnsupported = 900,
  kCaptureInvalidated = 901,
  kUnknown = 999,
};

// Fills memory that nothing has written yet.
constexpr uint8_t kPoison = 0xcd;

}  // namespace emulator
