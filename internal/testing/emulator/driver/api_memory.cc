// The driver's calls for pools, allocations and copies.
#include <algorithm>
#include <cstdio>
#include <cstring>

#include "state.h"

namespace emulator {
namespace {

// Values of CUmemPool_attribute.
enum PoolAttribute : int {
  kReuseAllowInternalDependencies = 3,
  kReleaseThreshold = 4,
  kUsedMemCurrent = 7,
  kUsedMemHigh = 8,
};

// The start of CUmemPoolProps.
struct PoolProps {
  int allocation_type, handle_types, location_type, ordinal;
};

void* pointer(uintptr_t address) { return reinterpret_cast<void*>(address); }

size_t free_memory(const Device& device) {
  return state().memory - std::min(state().memory, device.heap.used());
}

// Reports whether a copy stays within one allocation of the heap, and says so on stderr if not.
bool is_allocated(const Heap& heap, uintptr_t address, size_t size) {
  if (heap.contains(address, size)) return true;
  fprintf(stderr, "emulator: illegal copy or fill of %zu bytes %s (address %#lx)\n", size,
          heap.owns(address) ? heap.describe(address).c_str() : "outside this device's memory",
          address);
  return false;
}

// The size of pageable memory is unknown, so it passes.
bool is_host_memory(uintptr_t address, size_t size) {
  for (const Device& device : state().devices) {
    if (device.heap.owns(address)) return false;
  }
  return !state().pinned.owns(address) || is_allocated(state().pinned, address, size);
}

// Only a copy to or from pinned memory is left for later.
Result copy_if(bool valid, Handle stream, uintptr_t dst, uintptr_t src, size_t size) {
  if (!valid) return kInvalidValue;
  State& s = state();
  s.copies.queue(stream, dst, src, size);
  if (!s.pinned.owns(dst) && !s.pinned.owns(src)) s.copies.finish_stream(stream);
  return kSuccess;
}

Result release(Heap& heap, uintptr_t address) {
  if (state().copies.needs(address, heap.size_at(address))) {
    fprintf(stderr, "emulator: memory freed before its copy was waited for (address %#lx)\n",
            address);
    state().faults++;
    return kIllegalAddress;
  }
  return heap.free(address) ? kSuccess : kInvalidValue;
}

Result allocate(Heap& heap, size_t size, size_t available, uintptr_t* address) {
  if (size == 0) return kInvalidValue;
  *address = size <= available ? heap.allocate(size) : 0;
  return *address != 0 ? kSuccess : kOutOfMemory;
}

template <class Body>
Result call_on_pool(Handle pool, Body body) {
  return call_in_context([&](Device& device) -> Result {
    return state().pools.belongs(pool, device) ? body(device) : kInvalidHandle;
  });
}

}  // namespace

EXPORT Result cuMemGetInfo_v2(size_t* free, size_t* total) {
  return call_in_context([&](Device& device) {
    *free = free_memory(device);
    *total = state().memory;
    return kSuccess;
  });
}

EXPORT Result cuMemHostAlloc(uintptr_t* address, size_t size, unsigned /*flags*/) {
  return call_in_context(
      [&](Device&) { return allocate(state().pinned, size, kDefaultMemory, address); });
}

EXPORT Result cuMemFreeHost(uintptr_t address) {
  auto free = [&](Device&) { return release(state().pinned, address); };
  return call_in_context(free, OnFailure::kRunAnyway);
}

EXPORT Result cuMemPoolCreate(Handle* pool, const PoolProps* props) {
  return call_in_context([&](Device& device) {
    if (props->ordinal != &device - state().devices) return kInvalidDevice;
    *pool = state().pools.add({&device});
    return kSuccess;
  });
}

EXPORT Result cuMemPoolDestroy(Handle pool) {
  return call_in_context([&](Device&) { return state().pools.remove(pool); },
                         OnFailure::kRunAnyway);
}

EXPORT Result cuMemPoolGetAttribute(Handle pool, PoolAttribute attribute, uint64_t* value) {
  return call_on_pool(pool, [&](Device& device) {
    if (attribute != kUsedMemCurrent && attribute != kUsedMemHigh) return kInvalidValue;
    *value = attribute == kUsedMemHigh ? device.peak : device.heap.used();
    return kSuccess;
  });
}

EXPORT Result cuMemPoolSetAttribute(Handle pool, PoolAttribute attribute, const uint64_t* value) {
  return call_on_pool(pool, [&](Device& device) {
    if (attribute == kReuseAllowInternalDependencies || attribute == kReleaseThreshold) {
      return kSuccess;
    }
    if (attribute != kUsedMemHigh || *value != 0) return kInvalidValue;
    device.peak = device.heap.used();
    return kSuccess;
  });
}

// An emulated pool keeps nothing back.
EXPORT Result cuMemPoolTrimTo(Handle pool, size_t /*keep*/) {
  return call_on_pool(pool, [](Device&) { return kSuccess; });
}

EXPORT Result cuMemAllocFromPoolAsync(uintptr_t* address, size_t size, Handle pool, Handle stream) {
  auto alloc = [&](Device& device) {
    if (!state().pools.belongs(pool, device)) return kInvalidHandle;
    Result result = allocate(device.heap, size, free_memory(device), address);
    device.last_pool = pool;
    device.peak = std::max(device.peak, device.heap.used());
    return result;
  };
  return call_on_stream(stream, unsafe(alloc));
}

EXPORT Result cuMemFreeAsync(uintptr_t address, Handle stream) {
  auto free = [&](Device& device) { return release(device.heap, address); };
  return call_in_order(stream, unsafe(free), OnFailure::kRunAnyway);
}

EXPORT Result cuMemcpyHtoDAsync_v2(uintptr_t dst, uintptr_t src, size_t size, Handle stream) {
  return call_on_stream(stream, [&](Device& device) {
    bool valid = is_allocated(device.heap, dst, size) && is_host_memory(src, size);
    return copy_if(valid, stream, dst, src, size);
  });
}

EXPORT Result cuMemcpyDtoHAsync_v2(uintptr_t dst, uintptr_t src, size_t size, Handle stream) {
  return call_on_stream(stream, [&](Device& device) {
    bool valid = is_host_memory(dst, size) && is_allocated(device.heap, src, size);
    return copy_if(valid, stream, dst, src, size);
  });
}

EXPORT Result cuMemcpyDtoDAsync_v2(uintptr_t dst, uintptr_t src, size_t size, Handle stream) {
  return call_on_stream(stream, [&](Device& device) {
    bool valid = is_allocated(device.heap, dst, size) && is_allocated(device.heap, src, size);
    bool apart = std::max(dst, src) - std::min(dst, src) >= size;
    return copy_if(valid && apart, stream, dst, src, size);
  });
}

EXPORT Result cuMemsetD8Async(uintptr_t dst, uint8_t value, size_t size, Handle stream) {
  return call_in_order(stream, [&](Device& device) {
    if (!is_allocated(device.heap, dst, size)) return kInvalidValue;
    memset(pointer(dst), value, size);
    return kSuccess;
  });
}

}  // namespace emulator
