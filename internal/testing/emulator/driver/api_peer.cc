// The driver's calls that lead from one device's memory to another device.
#include <cstring>

#include "state.h"

namespace emulator {

EXPORT Result cuMemcpyPeerAsync(uintptr_t dst, const Device* dst_context, uintptr_t src,
                                const Device* src_context, size_t size, Handle stream) {
  return call_in_order(stream, [&](Device&) {
    if (!dst_context->heap.contains(dst, size) || !src_context->heap.contains(src, size)) {
      return kInvalidValue;
    }
    memcpy(reinterpret_cast<void*>(dst), reinterpret_cast<void*>(src), size);
    return kSuccess;
  });
}

EXPORT Result cuPointerGetAttribute(Handle* pool, int attribute, uintptr_t address) {
  constexpr int kPoolHandleAttribute = 17;
  return call_in_context([&](Device& device) {
    if (attribute != kPoolHandleAttribute || !device.heap.contains(address, 1))
      return kInvalidValue;
    *pool = device.last_pool;
    return kSuccess;
  });
}

}  // namespace emulator
