// Copies to and from pinned memory, which happen as late as CUDA allows: when something waits for
// them. A missing wait so gives wrong bytes every time, where a GPU would give them now and then.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <list>

#include "heap.h"

namespace emulator {

class CopyEngine {
 public:
  static constexpr uintptr_t kAllStreams = UINTPTR_MAX;

  // The end of a stream's work at some moment.
  struct Mark {
    uintptr_t stream = 0;
    uint64_t copies = 0;  // queued until then, on all streams

    bool covers(Mark earlier) const {
      return (stream == kAllStreams || stream == earlier.stream) && earlier.copies <= copies;
    }
  };

  Mark mark(uintptr_t stream) const { return {stream, queued_}; }

  void queue(uintptr_t stream, uintptr_t dst, uintptr_t src, size_t size) {
    waiting_.push_back({{stream, ++queued_}, dst, src, size});
  }

  void finish(Mark mark) {
    finish_if([&](Mark end) { return mark.covers(end); });
  }
  void finish_stream(uintptr_t stream) { finish(mark(stream)); }
  void finish_all() { finish_stream(kAllStreams); }

  // Drops the waiting copies to and from a device's memory.
  void abandon(const Heap& heap) {
    waiting_.remove_if(
        [&](const Copy& copy) { return heap.owns(copy.dst) || heap.owns(copy.src); });
  }

  // Reports whether finish would have a copy to do.
  bool awaits(Mark mark) const {
    for (const Copy& copy : waiting_) {
      if (mark.covers(copy.end)) return true;
    }
    return false;
  }

  // Reports whether a waiting copy starts, on either side, within the range.
  bool needs(uintptr_t address, size_t size) const {
    for (const Copy& copy : waiting_) {
      if (copy.dst - address < size || copy.src - address < size) return true;
    }
    return false;
  }

 private:
  struct Copy {
    Mark end;
    uintptr_t dst, src;
    size_t size;
  };

  template <class Predicate>
  void finish_if(Predicate is_due) {
    waiting_.remove_if([&](const Copy& copy) {
      if (!is_due(copy.end)) return false;
      memcpy(reinterpret_cast<void*>(copy.dst), reinterpret_cast<void*>(copy.src), copy.size);
      return true;
    });
  }

  uint64_t queued_ = 0;
  std::list<Copy> waiting_;  // oldest first
};

}  // namespace emulator
