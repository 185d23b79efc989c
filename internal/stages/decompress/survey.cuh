// Measures the tokens of a Snappy page a stretch at a time, and copies nothing. Positions count
// from the start of the page's input. Every thread of the block makes each call and gets the same
// result.
#pragma once

#include "stages/decompress/chain.cuh"
#include "stages/decompress/job.cuh"
#include "stages/decompress/snappy.cuh"

namespace decompress {

class Survey {
 public:
  static constexpr uint32_t kNowhere = ~0u;

  // Guesses the entry of a stretch other than the first. A chain that starts at any byte soon meets
  // the true one and then stays on it, so this starts a little before the stretch.
  __device__ Stretch guess(const Job& job, uint32_t number) {
    const uint32_t begin = number * kStretchSize;
    return sum<RunUp>(job, begin - kRunUp, begin);
  }

  // Measures the rest of a stretch, from a token's start.
  __device__ Stretch measure(const Job& job, uint32_t entry) {
    const Stream rest = {job.src + entry, job.src_size - entry};
    const Token first = Snappy::read(rest, 0, rest.head());
    const uint32_t next = after(job, entry, first);
    if (next >= stretch_end(job, entry)) return {entry, next, first.length()};
    return sum<Snappy>(job, entry, entry);
  }

  // Returns the token in the rest of a stretch whose output starts `length` bytes after that of the
  // entry, or kNowhere. Once for each job.
  __device__ uint32_t find(const Job& job, uint32_t entry, uint32_t length) {
    if (threadIdx.x == 0) found_ = kNowhere;
    const Slice slice = load<Snappy>(job, entry, stretch_end(job, entry));
    uint32_t own = 0;
    each_token<Snappy>(job, slice, [&](uint32_t, const Token& token) { own += token.length(); });
    uint32_t written = kernel::block_scan<kThreads>(own).before;
    each_token<Snappy>(job, slice, [&](uint32_t at, const Token& token) {
      if (written == length) found_ = at;
      written += token.length();
    });
    __syncthreads();
    return found_;
  }

 private:
  // A tile holds a run-up and a stretch, with a slice for their skew and one for the last head.
  static constexpr uint32_t kRunUp = Tile::kSize - kStretchSize - 2 * Tile::kSlice;

  // Snappy, but for the run-up: there a long literal is most likely a misread byte, which would
  // carry the chain far away before it met the true one.
  struct RunUp {
    static constexpr uint32_t kLongest = 2 + 256;  // a literal with one byte of length

    __device__ static Token read(const Tile& tile, uint32_t at, Head head) {
      Token token = Snappy::read(tile, at, head);
      if (at < kRunUp && token.size > kLongest) token.size = 1;
      return token;
    }
  };

  // The tokens of one thread.
  struct Slice {
    uint32_t origin;  // the position of the tile's first byte, which wraps if that is before 0
    uint32_t entry, end;
  };

  __device__ static uint32_t stretch_end(const Job& job, uint32_t at) {
    return min((at / kStretchSize + 1) * kStretchSize, job.src_size);
  }

  // A token that overruns the input ends one byte beyond it, so that positions cannot wrap.
  __device__ static uint32_t after(const Job& job, uint32_t at, const Token& token) {
    return at + min(token.size, job.src_size + 1 - at);
  }

  // Shares out the tokens that start before end, on the chain from start. Also a barrier.
  template <typename Format>
  __device__ Slice load(const Job& job, uint32_t start, uint32_t end) {
    const uint32_t skew = tile_.load(job.src + start, job.src_size - start).begin;
    const uint32_t origin = start - skew;
    const uint32_t entry = chain_.find_entry<Format>(tile_, skew);
    return {origin, origin + entry, min(origin + (threadIdx.x + 1) * Tile::kSlice, end)};
  }

  template <typename Format, typename Visit>
  __device__ void each_token(const Job& job, const Slice& slice, Visit visit) const {
    for (uint32_t at = slice.entry; at < slice.end;) {
      const Token token = Format::read(tile_, at - slice.origin, tile_.head(at - slice.origin));
      visit(at, token);
      at = after(job, at, token);
    }
  }

  // Measures from begin to the end of its stretch, on the chain from start. Only the last token can
  // be longer than a tile, so the lengths cannot wrap.
  template <typename Format>
  __device__ Stretch sum(const Job& job, uint32_t start, uint32_t begin) {
    const uint32_t end = stretch_end(job, begin);
    uint32_t own = 0;
    each_token<Format>(job, load<Format>(job, start, end), [&](uint32_t at, const Token& token) {
      const uint32_t next = after(job, at, token);
      if (at >= begin) own += token.length();
      if (at < begin && next >= begin) entry_ = next;
      if (next >= end) exit_ = next;
    });
    const uint32_t length = kernel::block_sum<kThreads>(own);
    return {start < begin ? entry_ : begin, exit_, length};
  }

  Tile tile_;
  Chain chain_;
  uint32_t entry_, exit_, found_;  // each from the one thread that meets it
};

}  // namespace decompress
