#include "heap.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "result.h"

namespace emulator {
namespace {

// At least this much follows each allocation, so that an overrun does not land in the next one.
constexpr size_t kGap = 2048;

// A slot of this size or more gives its pages back when freed. A smaller one keeps them, and waits
// behind kQuarantine others before it is reused, so that a use after free shows.
constexpr size_t kLargeSlot = 1 << 20;
constexpr size_t kQuarantine = 32;

constexpr size_t kLargestPage = 64 << 10;

}  // namespace

uintptr_t reserve(size_t size) {
  void* p = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                 -1, 0);
  if (p == MAP_FAILED) {
    perror("emulator: reserving address space");
    abort();
  }
  return reinterpret_cast<uintptr_t>(p);
}

Heap::Heap()
    : base_(reserve(kSpan)),
      live_bytes_(reinterpret_cast<uint16_t*>(reserve(kSpan / kGranule * sizeof(uint16_t)))),
      unused_(base_ + kGap) {}

// An allocation and its gap take a slot of 2^class bytes.
int Heap::size_class(size_t size) { return 64 - __builtin_clzll(size + kGap - 1); }

uintptr_t Heap::allocate(size_t size) {
  if (size >= kSpan) return 0;
  size_t slot = size_t{1} << size_class(size);
  auto& freed = freed_slots_[size_class(size)];
  uintptr_t address;
  if (freed.size() > (slot < kLargeSlot ? kQuarantine : 1)) {
    address = freed.front();
    freed.pop_front();
  } else {
    address = slot < kLargeSlot ? unused_ : (unused_ + kLargestPage - 1) & -kLargestPage;
    if (!owns(address + slot)) return 0;
    unused_ = address + slot;
  }
  memset(reinterpret_cast<void*>(address), kPoison, size);
  mark(address, size, true);
  sizes_[address] = size;
  used_ += size;
  return address;
}

bool Heap::free(uintptr_t address) {
  auto found = sizes_.find(address);
  if (found == sizes_.end()) return false;
  size_t size = found->second, slot = size_t{1} << size_class(size);
  sizes_.erase(found);
  used_ -= size;
  mark(address, size, false);
  if (slot >= kLargeSlot) madvise(reinterpret_cast<void*>(address), slot, MADV_DONTNEED);
  freed_slots_[size_class(size)].push_back(address);
  return true;
}

void Heap::mark(uintptr_t address, size_t size, bool live) {
  uint16_t* granules = live_bytes_ + (address - base_) / kGranule;
  std::fill_n(granules, size / kGranule, live ? kGranule : 0);
  granules[size / kGranule] = live ? size % kGranule : 0;
}

bool Heap::contains(uintptr_t address, size_t size) const {
  auto after = sizes_.upper_bound(address);
  if (after == sizes_.begin()) return false;
  auto [start, length] = *std::prev(after);
  return size <= length && address - start <= length - size;
}

std::string Heap::describe(uintptr_t address) const {
  auto after = sizes_.upper_bound(address + kGap / 2);
  if (after == sizes_.begin()) return "in no live allocation";
  auto [start, length] = *std::prev(after);
  if (address >= start + (size_t{1} << size_class(length))) return "in no live allocation";
  return "at offset " + std::to_string(static_cast<intptr_t>(address - start)) +
         " of an allocation of " + std::to_string(length) + " bytes";
}

}  // namespace emulator
