#include "grid.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>

#include "access.h"
#include "async_copy.h"
#include "emulator_calls.h"
#include "fiber.h"
#include "heap.h"

namespace emulator {
namespace {

enum class Meeting { kShuffle, kBallot, kMatch, kSyncWarp };

// What the lanes of a warp brought to one meeting.
struct Round {
  Meeting meeting;
  uint32_t present;
  uint32_t nonzero;
  uint64_t values[kWarpSize];
};

// Sets of lanes are bit masks.
struct Warp {
  uint32_t live;      // have not exited
  uint32_t runnable;  // live, and not waiting for others
  uint32_t arrived;   // waiting in the open round
  uint32_t rounds_done;
  // Lanes arrive at one round while slower ones still read the one before.
  Round rounds[2];

  Round& open_round() { return rounds[rounds_done % 2]; }
};

struct Block {
  unsigned index;
  unsigned warp_count;
  unsigned live_threads;
  unsigned barrier_arrivals, barrier_votes, last_barrier_votes;
  int barrier_line;
};

// A warp gives way after this many rounds, in case it is polling for another warp's result.
constexpr uint32_t kRoundsInTurn = 256;

Launch launch;
Result outcome;
Block block;
Warp warps[kMaxThreads / kWarpSize];
Fiber threads[kMaxThreads];
Fiber launcher;
unsigned running;  // the thread's index
uintptr_t stacks;

uintptr_t stack_of(unsigned thread) { return stacks + thread * kStackSize; }
Warp& running_warp() { return warps[running / kWarpSize]; }
uint32_t running_lane_bit() { return 1u << running % kWarpSize; }

// Runs a lane of the given warp, which has a runnable one. Lanes go upwards and downwards in
// alternate rounds, so that code which lacks a __syncwarp cannot rely on either order.
void run_warp(unsigned index) {
  const Warp& warp = warps[index];
  unsigned lane =
      warp.rounds_done % 2 ? 31 - __builtin_clz(warp.runnable) : __builtin_ctz(warp.runnable);
  unsigned previous = running;
  running = index * kWarpSize + lane;
  running_stack = stack_of(running);
  if (running != previous) emulator_switch_fiber(&threads[previous], threads[running]);
}

[[gnu::noinline]] void run_next_warp() {
  for (unsigned step = 1; step <= block.warp_count; step++) {
    unsigned index = (running / kWarpSize + step) % block.warp_count;
    if (warps[index].runnable != 0) return run_warp(index);
  }
  fault(kLaunchFailed, "deadlock: some lanes wait at the barrier on line %d, others for their warp",
        block.barrier_line);
}

void run_next_thread() {
  if (running_warp().runnable == 0) return run_next_warp();
  run_warp(running / kWarpSize);
}

void finish_round_if_full(Warp& warp) {
  if (warp.arrived != warp.live) return;
  warp.open_round().present = warp.runnable = warp.live;
  warp.arrived = 0;
  warp.rounds_done++;
}

void open_barrier_if_full() {
  if (block.barrier_arrivals != block.live_threads) return;
  block.last_barrier_votes = block.barrier_votes;
  block.barrier_arrivals = block.barrier_votes = 0;
  for (unsigned i = 0; i < block.warp_count; i++) {
    warps[i].runnable = warps[i].live;
    warps[i].rounds_done++;  // turns the order of lanes round
  }
}

// Waits for the rest of the warp, and returns what each lane brought.
[[gnu::always_inline]] inline const Round& meet(Meeting meeting, uint32_t mask, uint64_t value) {
  if (mask != ~0u) fault(kLaunchFailed, "the mask %#x is not the whole warp", mask);
  Warp& warp = running_warp();
  Round& round = warp.open_round();
  if (warp.arrived == 0) {
    round.meeting = meeting;
    round.nonzero = 0;
  } else if (round.meeting != meeting) {
    fault(kLaunchFailed, "deadlock: lanes of one warp wait in different warp functions");
  }
  uint32_t lane = running_lane_bit();
  warp.arrived |= lane;
  round.nonzero |= value != 0 ? lane : 0;
  round.values[running % kWarpSize] = value;
  warp.runnable &= ~lane;
  finish_round_if_full(warp);
  if (warp.runnable == warp.live && warp.rounds_done % kRoundsInTurn == 0) {
    run_next_warp();
  } else {
    run_next_thread();
  }
  return round;
}

[[noreturn]] void return_to_launcher() {
  emulator_switch_fiber(&threads[running], launcher);
  __builtin_unreachable();
}

// As on a GPU, a thread that has exited holds up neither its warp nor a barrier.
[[noreturn]] void run_thread() {
  forget_copies();
  launch.kernel(launch.jobs, launch.count);
  if (--block.live_threads == 0) return_to_launcher();
  Warp& warp = running_warp();
  warp.live &= ~running_lane_bit();
  warp.runnable &= warp.live;
  finish_round_if_full(warp);
  open_barrier_if_full();
  run_next_thread();
  __builtin_unreachable();
}

void run_block(unsigned index) {
  block = {};
  block.index = index;
  block.warp_count = (launch.threads + kWarpSize - 1) / kWarpSize;
  block.live_threads = launch.threads;
  for (unsigned i = 0; i < block.warp_count; i++) {
    Warp& warp = warps[i];
    unsigned lanes = std::min<unsigned>(kWarpSize, launch.threads - i * kWarpSize);
    warp.live = warp.runnable = ~0u >> (kWarpSize - lanes);
    warp.arrived = warp.rounds_done = 0;
  }
  for (unsigned i = 0; i < launch.threads; i++) {
    size_t stagger = i % 128 * 448;  // or the tops of all stacks would share one cache set
    threads[i] = make_fiber(stack_of(i) + kStackSize - stagger, run_thread);
  }
  poison_shared_memory();
  running = 0;
  running_stack = stack_of(0);
  emulator_switch_fiber(&launcher, threads[0]);
}

}  // namespace

Result run_grid(const Launch& next) {
  if (stacks == 0) stacks = reserve(kMaxThreads * kStackSize);
  launch = next;
  outcome = kSuccess;
  for (unsigned i = 0; i < launch.blocks && outcome == kSuccess; i++) run_block(i);
  return outcome;
}

void fault(Result result, const char* format, ...) {
  char message[512];
  va_list args;
  va_start(args, format);
  vsnprintf(message, sizeof message, format, args);
  va_end(args);
  fprintf(stderr, "emulator: kernel %s, block %u, thread %u: %s\n", launch.name, block.index,
          running, message);
  outcome = result;
  return_to_launcher();
}

Dim1 thread_index() { return {running}; }
Dim1 block_index() { return {block.index}; }
Dim1 block_size() { return {launch.threads}; }
Dim1 grid_size() { return {launch.blocks}; }

uint64_t shuffle(uint32_t mask, uint64_t value, unsigned source_lane) {
  const Round& round = meet(Meeting::kShuffle, mask, value);
  bool present = round.present >> source_lane & 1;
  return present ? round.values[source_lane] : kPoison * 0x0101010101010101u;
}

uint32_t ballot(uint32_t mask, bool predicate) {
  return meet(Meeting::kBallot, mask, predicate).nonzero;
}

uint32_t match_any(uint32_t mask, uint64_t value) {
  const Round& round = meet(Meeting::kMatch, mask, value);
  uint32_t equal = 0;
  for (int i = 0; i < kWarpSize; i++) equal |= uint32_t{round.values[i] == value} << i;
  return equal & round.present;
}

void sync_warp(uint32_t mask) { meet(Meeting::kSyncWarp, mask, 0); }

int barrier(bool predicate, int line) {
  if (block.barrier_arrivals != 0 && block.barrier_line != line) {
    fault(kLaunchFailed, "divergent barrier: threads wait on lines %d and %d", block.barrier_line,
          line);
  }
  block.barrier_line = line;
  block.barrier_arrivals++;
  block.barrier_votes += predicate;
  running_warp().runnable &= ~running_lane_bit();
  open_barrier_if_full();
  run_next_thread();
  return block.last_barrier_votes;
}

}  // namespace emulator
