// The shape of the block that decompresses a page.
#pragma once

#include <stdint.h>

namespace decompress {

constexpr uint32_t kThreads = 512;

}  // namespace decompress
