// Memory whose allocations are known to the byte: one heap for each device, and one for pinned
// host memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>

namespace emulator {

// Returns address space that takes no memory until it is touched.
uintptr_t reserve(size_t size);

class Heap {
 public:
  Heap();

  // Returns size > 0 poisoned bytes, or 0 if the address space is used up.
  uintptr_t allocate(size_t size);

  // Reports whether an allocation started at the address.
  bool free(uintptr_t address);

  // Returns the size of the allocation that starts at the address, or 0.
  size_t size_at(uintptr_t address) const {
    auto found = sizes_.find(address);
    return found == sizes_.end() ? 0 : found->second;
  }

  // Reports whether the address is in this heap's address space, allocated or not.
  bool owns(uintptr_t address) const { return address - base_ < kSpan; }

  // Reports whether the range lies within one live allocation.
  bool contains(uintptr_t address, size_t size) const;

  // Like contains, in constant time, but also false for a range that crosses a granule's edge.
  bool surely_contains(uintptr_t address, uint32_t size) const {
    return owns(address) && address % kGranule + size <= live_bytes_[(address - base_) / kGranule];
  }

  // Places an address that this heap owns relative to the nearest live allocation.
  std::string describe(uintptr_t address) const;

  size_t allocations() const { return sizes_.size(); }
  size_t used() const { return used_; }

 private:
  static constexpr size_t kSpan = size_t{128} << 30;
  static constexpr size_t kGranule = 256;  // the alignment of a GPU's allocations

  static int size_class(size_t size);
  void mark(uintptr_t address, size_t size, bool live);

  uintptr_t base_;
  uint16_t* live_bytes_;  // how many of each granule's leading bytes are allocated
  uintptr_t unused_;      // where the space that was never handed out starts
  size_t used_ = 0;
  std::map<uintptr_t, size_t> sizes_;                  // of live allocations
  std::array<std::deque<uintptr_t>, 64> freed_slots_;  // by size class, oldest first
};

}  // namespace emulator
