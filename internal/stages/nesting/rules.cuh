// Levels, and the slots that they make. See rules.go.
#pragma once

#include "device/kernel/kernel.cuh"

namespace nesting {

constexpr uint32_t kThreads = 512;

struct Levels {
  const uint8_t* rep;
  const uint8_t* def;
  uint32_t max_def;
};

struct alignas(8) Rule {
  uint32_t slots;
  uint32_t depth;
};

__device__ inline uint32_t slots(Rule rule, uint32_t rep) {
  return rep > rule.depth ? 0 : rule.slots;
}

}  // namespace nesting
