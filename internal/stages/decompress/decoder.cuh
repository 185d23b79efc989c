// Decodes a stream of Snappy or LZ4 tokens with one block.
//
// Each step loads a tile of input that starts with a token. If that token is short, the step takes
// all the tokens that lie wholly in the tile as one batch. Otherwise it takes that token alone.
#pragma once

#include "stages/decompress/batch.cuh"
#include "stages/decompress/chain.cuh"
#include "stages/decompress/long_copy.cuh"

namespace decompress {
namespace tokens {

// From about this length on, a token alone is copied sooner than a tile is parsed.
constexpr uint32_t kLongToken = 2048;

// What some tokens of a tile add up to. The fields share a word, so that one scan sums them all.
struct Extent {
  uint64_t packed;

  __device__ static Extent of(uint32_t elements, uint32_t size, uint32_t length) {
    return {uint64_t{elements << 16 | size} << 32 | length};
  }
  __device__ uint32_t elements() const { return packed >> 48; }
  __device__ uint32_t size() const { return packed >> 32 & 0xffff; }
  __device__ uint32_t length() const { return static_cast<uint32_t>(packed); }
};

// An element takes at least two bytes of input in either format.
static_assert(Tile::kSize / 2 <= Batch::kMaxElements);
// A slice's tokens always fit in a batch, so every step advances. Each of their bytes stands for at
// most 255, and the last can go on with a literal as long as the tile and then a match.
static_assert(Tile::kSlice * 255 + Tile::kSize + (Tile::kMost255s + 2) * 255 <= Batch::kMaxLength);

struct Shared {
  Tile tile;
  union {
    Chain chain;
    Batch batch;
  };
  Extent taken;
};

// Every thread of the block holds the same decoder, and gets the same results from it.
template <typename Format>
class Decoder {
 public:
  // The input starts after any preamble.
  __device__ Decoder(Shared& shared, Stream input, uint8_t* dst, uint32_t dst_size)
      : shared_(shared), input_(input), dst_(dst), dst_size_(dst_size) {}

  // Reports whether the input is valid and fills the output.
  __device__ bool run() {
    while (input_.size > 0) {
      const Tile::Range range = shared_.tile.load(input_.data, input_.size);
      const Token first = read(range.begin);
      const bool is_short = first.size <= range.end - range.begin && first.length() < kLongToken;
      if (!(is_short ? take_batch(range) : take_token())) return false;
    }
    return written_ == dst_size_;
  }

 private:
  __device__ Token read(uint32_t at) const {
    return Format::read(shared_.tile, at, shared_.tile.head(at));
  }

  // An offset of 0 wraps, and so fails too.
  __device__ static bool is_valid_offset(uint32_t offset, uint32_t written) {
    return offset - 1 < written;
  }

  // Every token that lies within a tile has a match if its format has pairs.
  __device__ static bool is_pair(const Token& token) {
    return Format::kHasPairs && token.literal_length != 0;
  }

  __device__ bool take_token() {
    const Token token = Format::read(input_, 0, input_.head());
    if (token.size > input_.size || token.literal_length > dst_size_ - written_) return false;
    copy_literal(dst_ + written_, input_.data + token.literal_at, token.literal_length);
    written_ += token.literal_length;
    input_.skip(token.size);
    __syncthreads();
    if (token.match_length == 0) return true;

    if (!is_valid_offset(token.offset, written_)) return false;
    if (token.match_length > dst_size_ - written_) return false;
    copy_match(dst_ + written_, token.offset, token.match_length);
    written_ += token.match_length;
    __syncthreads();
    return true;
  }

  __device__ bool take_batch(Tile::Range range) {
    const uint32_t entry = shared_.chain.template find_entry<Format>(shared_.tile, range.begin);
    const Extent own = measure_slice(entry, range.end);
    const Extent before = {kernel::block_scan<kThreads>(own.packed).before};
    const Extent through = {before.packed + own.packed};
    shared_.batch.clear();
    __syncthreads();

    // Slices beyond a full batch wait for the next step.
    const bool fits = through.length() <= Batch::kMaxLength;
    if (fits ? threadIdx.x == kThreads - 1 : before.length() <= Batch::kMaxLength) {
      shared_.taken = fits ? through : before;
    }
    const bool valid = !fits || add_slice(range.begin, before, through);
    if (__syncthreads_or(!valid)) return false;

    const Extent taken = shared_.taken;
    if (taken.length() > dst_size_ - written_) return false;
    shared_.batch.write({dst_, written_, taken.length(), shared_.tile.bytes(), Tile::kSize});
    written_ += taken.length();
    input_.skip(taken.size());
    return true;
  }

  // Sums the tokens that start in this thread's slice and end within the tile.
  __device__ Extent measure_slice(uint32_t entry, uint32_t tile_end) const {
    const uint32_t slice_end = (threadIdx.x + 1) * Tile::kSlice;
    uint32_t at = entry, elements = 0, length = 0;
    while (at < slice_end) {
      const Token token = read(at);
      if (at + token.size > tile_end) break;
      at += token.size;
      elements += is_pair(token) ? 2 : 1;
      length += token.length();
    }
    return Extent::of(elements, at - entry, length);
  }

  // Adds the tokens between two extents to the batch, and reports whether their offsets are valid.
  __device__ bool add_slice(uint32_t tile_begin, Extent before, Extent through) {
    bool valid = true;
    uint32_t number = before.elements(), start = before.length();
    for (uint32_t at = tile_begin + before.size(); at < tile_begin + through.size();) {
      const Token token = read(at);
      const uint32_t match_start = start + token.literal_length;
      const uint32_t literal = Batch::literal_distance(written_ + start, at + token.literal_at);
      shared_.batch.add(number++, start, token.literal_length != 0 ? literal : token.offset);
      if (is_pair(token)) shared_.batch.add(number++, match_start, token.offset);
      valid &= token.match_length == 0 || is_valid_offset(token.offset, written_ + match_start);
      start += token.length();
      at += token.size;
    }
    return valid;
  }

  Shared& shared_;
  Stream input_;
  uint8_t* const dst_;
  const uint32_t dst_size_;
  uint32_t written_ = 0;
};

}  // namespace tokens
}  // namespace decompress
