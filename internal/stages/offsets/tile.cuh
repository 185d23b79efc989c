// Two ways for a warp to follow the chain of lengths through one tile in shared memory.
//
// Neither checks a length. One that is wrong takes the chain past the page's end, where it stops,
// so only the last link needs a check.
#pragma once

#include "device/kernel/warp.cuh"

namespace offsets {

constexpr uint32_t kPrefixSize = 4;

namespace tile {

using kernel::kAllLanes;
using kernel::kWarpSize;
using kernel::lane_id;

// A lane's share of a tile. An odd number of words puts each lane in a bank of its own.
constexpr uint32_t kSliceWords = 33;
constexpr uint32_t kSliceSize = 4 * kSliceWords;
constexpr uint32_t kSize = kWarpSize * kSliceSize;
// One more vector completes a prefix that starts in the tile's last bytes.
constexpr uint32_t kWords = (kSize + sizeof(uint4)) / 4;
// Wrong guesses are mended one after another. Past this many, walking alone is faster.
constexpr uint32_t kMostWrongGuesses = 16;

struct Tile {
  const uint32_t* words;
  uint32_t end;  // of the page or of the tile, whichever comes first

  // Returns where the next prefix starts. Capping the length keeps the sum from wrapping.
  __device__ uint32_t after(uint32_t at) const {
    const uint32_t length = __funnelshift_r(words[at / 4], words[at / 4 + 1], 8 * at);
    return at + kPrefixSize + min(length, 1u << 31);
  }
};

// The part of the chain that is confirmed, and where its offsets go.
struct Chain {
  uint32_t* ends;   // offsets[1], offsets[2], ...
  uint32_t values;  // the room in ends; trailing bytes may make the chain longer
  uint32_t count;   // of links so far
  uint32_t next;    // where the next link starts, in the tile
  uint32_t origin;  // where the tile starts, in the page; modulo 2^32

  __device__ void record(uint32_t link, uint32_t end) const {
    if (link < values) ends[link] = origin + end - kPrefixSize * (link + 1);
  }
};

// Takes one link after another. All lanes take the same steps, which costs no more than one.
__device__ inline void walk_alone(const Tile& tile, Chain& chain) {
  for (; chain.next < tile.end; chain.count++) {
    chain.next = tile.after(chain.next);
    if (lane_id() == 0) chain.record(chain.count, chain.next);
  }
}

// Returns the index of the lowest byte that is not zero.
__device__ inline uint32_t lowest_byte(uint32_t word) { return (__ffs(word) - 1) / 8; }

// Flags the bytes of a word that are zero and follow a zero. Only the lowest flag is reliable.
__device__ inline uint32_t second_zeros(uint32_t before, uint32_t word) {
  const uint32_t pairs = word | __funnelshift_r(before, word, 24);
  return (pairs - 0x01010101) & ~pairs & 0x80808080;
}

// Guesses where the first prefix from `begin` on starts. Text has no zeros, and a length below
// 65,536 ends in two. Empty strings add four more each, so the run's end gives the alignment:
//
//   t e x t 0 0 0 0 5 0 0 0 h e l l o
//           ^ ^     ^ run's end
//           | second zero
//           guess
__device__ inline uint32_t guess(const Tile& tile, uint32_t begin, uint32_t usual_alignment) {
  // Without a branch the loads overlap, which is faster than stopping at the first match.
  const uint32_t* slice = tile.words + begin / 4;
  uint32_t found = kSliceWords + 1;
#pragma unroll
  for (uint32_t i = kSliceWords; i > 0; i--) {
    if (second_zeros(slice[i - 1], slice[i])) found = i;
  }
  uint32_t zero = 3;  // the earliest that a prefix in this slice can end
  if (slice[0] >> 16 != 0) {
    if (found > kSliceWords) return begin + kSliceSize;
    zero = 4 * found + lowest_byte(second_zeros(slice[found - 1], slice[found]));
  }

  uint32_t i = (begin + zero) / 4;
  uint32_t rest = tile.words[i] & ~0u << 8 * (zero % 4);
  for (const uint32_t last = min(i + kSliceWords, kWords - 1); rest == 0 && i < last;) {
    rest = tile.words[++i];
  }
  const uint32_t alignment = rest != 0 ? lowest_byte(rest) : usual_alignment;
  const uint32_t earliest = begin + zero - 3;
  return earliest + (alignment - earliest) % 4;
}

// The links that start in one lane's slice, if the first starts at `entry`.
struct Stretch {
  uint32_t entry;  // the slice's end if there are none
  uint32_t exit;
  uint32_t count;
};

__device__ inline Stretch follow(const Tile& tile, uint32_t from, uint32_t end) {
  Stretch stretch = {min(from, end), from, 0};
  for (; stretch.exit < end; stretch.count++) stretch.exit = tile.after(stretch.exit);
  return stretch;
}

// Returns the highest of some lanes, or lane 0 if there are none.
__device__ inline uint32_t highest(uint32_t lanes) { return kWarpSize - 1 - __clz(lanes | 1); }

// Each lane guesses where the chain enters its slice, and follows it from there. A guess stands
// only if the chain of the lanes before arrives exactly on it. Returns false, and leaves the chain
// as it was, if too many guesses are wrong.
__device__ inline bool walk_together(const Tile& tile, Chain& chain) {
  const uint32_t lane = lane_id();
  const uint32_t begin = lane * kSliceSize;
  const uint32_t end = min(begin + kSliceSize, tile.end);
  Stretch mine = follow(tile, lane == 0 ? chain.next : guess(tile, begin, chain.next), end);

  uint32_t walkers;  // the other lanes lie inside a string
  for (uint32_t mended = 0;; mended++) {
    walkers = __ballot_sync(kAllLanes, mine.count > 0);
    const uint32_t arrival =
        __shfl_sync(kAllLanes, mine.exit, highest(walkers & ((1u << lane) - 1)));
    const uint32_t wrong = __ballot_sync(kAllLanes, lane > 0 && min(arrival, end) != mine.entry);
    if (wrong == 0) break;
    if (mended + __popc(wrong) > kMostWrongGuesses) return false;
    if (lane + 1 == static_cast<uint32_t>(__ffs(wrong))) mine = follow(tile, arrival, end);
  }

  const uint32_t through = chain.count + kernel::warp_scan(mine.count);
#pragma unroll 1  // lanes have a few links each, and would diverge over the remainder
  for (uint32_t link = through - mine.count, at = mine.entry; link < through; link++) {
    at = tile.after(at);
    chain.record(link, at);
  }
  chain.count = __shfl_sync(kAllLanes, through, kWarpSize - 1);
  chain.next = __shfl_sync(kAllLanes, mine.exit, highest(walkers));
  return true;
}

}  // namespace tile
}  // namespace offsets
