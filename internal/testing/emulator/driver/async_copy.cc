// A copy may land at any time between its start and the wait for it. To expose code that counts on
// either end, its destination is poisoned at the start and written only at the wait.
#include "async_copy.h"

#include <cstring>
#include <vector>

#include "access.h"
#include "emulator_calls.h"
#include "grid.h"

namespace emulator {
namespace {

struct Copy {
  void* dst;
  const void* src;
  size_t size, zero_fill;
  size_t batch;
};

struct Queue {
  std::vector<Copy> copies;
  size_t committed_batches;
};

Queue queues[kMaxThreads];

Queue& running_queue() { return queues[thread_index().x]; }

}  // namespace

void forget_copies() { running_queue().copies.clear(); }

void queue_copy(void* dst, const void* src, size_t size, size_t zero_fill) {
  if ((size != 4 && size != 8 && size != 16) || zero_fill > size) {
    fault(kLaunchFailed, "asynchronous copy of %zu bytes, %zu of them zeros", size, zero_fill);
  }
  if ((reinterpret_cast<uintptr_t>(dst) | reinterpret_cast<uintptr_t>(src)) % size != 0) {
    fault(kMisalignedAddress, "misaligned asynchronous copy of %zu bytes from %p to %p", size, src,
          dst);
  }
  if (!is_shared(dst) || is_shared(src)) {
    fault(kIllegalAddress, "an asynchronous copy must go from global to shared memory");
  }
  check_access(src, size - zero_fill, Access::kRead);
  checked_memset(dst, kPoison, size);
  Queue& queue = running_queue();
  queue.copies.push_back({dst, src, size, zero_fill, queue.committed_batches});
}

void commit_copies() { running_queue().committed_batches++; }

void wait_for_copies(size_t batches_left_pending) {
  Queue& queue = running_queue();
  auto copy = queue.copies.begin();
  for (; copy != queue.copies.end(); ++copy) {
    if (copy->batch + batches_left_pending >= queue.committed_batches) break;
    memset(copy->dst, 0, copy->size);
    memcpy(copy->dst, copy->src, copy->size - copy->zero_fill);
  }
  queue.copies.erase(queue.copies.begin(), copy);
}

}  // namespace emulator
