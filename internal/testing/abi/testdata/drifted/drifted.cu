// Pairs of drifted.go: first some that agree, then one for each way to differ.
#include <stdint.h>

namespace drifted {

constexpr int32_t kNone = -1;
constexpr uint64_t kAllBits = ~uint64_t{0};

struct Job {
  const uint8_t* data;
  uint8_t max_level;
  uint8_t padding[3];
  uint32_t sizes[3];
};

extern "C" __global__ void agreeing(const Job* __restrict__ jobs, uint32_t count) {}

namespace {
constexpr uint32_t kTileSize = 1 << 10;
}

// This gives the constant an address, which changes its debug information.
__device__ const uint32_t* tile_size() { return &kTileSize; }

enum class Kind : uint8_t { kFirst, kSecond };
enum Code : uint32_t { kOK, kBadDelta, kInvented };

struct Swapped {
  uint32_t first, second;
};
struct Narrower {
  uint32_t size;
  uint16_t level;
};
struct Longer {
  uint32_t size, extra;
};
struct Renamed {
  uint32_t values;
};
struct LonelyJob {
  uint32_t size;
};

}  // namespace drifted

extern "C" __global__ void lonely(const drifted::LonelyJob* jobs, uint32_t count) {
  __ldg(drifted::tile_size());
}
