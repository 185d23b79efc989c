// A page to decompress, and the tables in the scratch of one that is split. See split.go.
#pragma once

#include "device/kernel/kernel.cuh"

namespace decompress {

constexpr uint32_t kPartSize = 65536;
constexpr uint32_t kStretchSize = 7680;

struct Progress {
  uint32_t parsed;
  uint32_t cut;
  uint32_t decoded;
};

struct Mark {
  uint32_t at;
  uint32_t written;
};

struct Stretch {
  uint32_t entry;
  uint32_t exit;
  uint32_t length;
};

struct Job {
  kernel::Page* page;
  const uint8_t* src;
  uint8_t* dst;
  uint8_t* scratch;
  uint32_t src_size;
  uint32_t dst_size;

  __device__ uint32_t part_count() const { return (dst_size + kPartSize - 1) / kPartSize; }
  __device__ uint32_t stretch_count() const { return (src_size + kStretchSize - 1) / kStretchSize; }

  __device__ Progress* progress() const { return reinterpret_cast<Progress*>(scratch); }
  __device__ Mark* marks() const { return reinterpret_cast<Mark*>(progress() + 1); }
  __device__ Stretch* stretches() const {
    return reinterpret_cast<Stretch*>(marks() + part_count());
  }
};

struct PartJob {
  Job page;
  uint32_t part;
};

}  // namespace decompress
