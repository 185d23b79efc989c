// Decodes a DEFLATE stream (RFC 1951) with one block. It accepts what inflate.go in hostcodec does.
//
// Each step loads some bits that start with a token, finds all tokens among them, and writes their
// literals. Their matches are then copied in as many batches as they need.
#pragma once

#include "stages/decompress/batch.cuh"
#include "stages/decompress/deflate_chain.cuh"
#include "stages/decompress/long_copy.cuh"

namespace decompress {
namespace deflate {

// What a block's header says of its codes.
struct Header {
  static constexpr uint32_t kSymbols = 19;
  Code<7, kSymbols> code;  // of the lengths
  uint8_t code_lengths[kSymbols];
  uint8_t lengths[kLiteralSymbols + kDistanceSymbols];
};

// What some tokens add up to. The fields share a word, so that one scan sums them both.
struct Extent {
  uint64_t packed;

  __device__ uint32_t elements() const { return packed >> 32; }
  __device__ uint32_t length() const { return static_cast<uint32_t>(packed); }
};

// A slice's tokens always fit in a batch, so every batch advances. A match has at least two bits.
static_assert(Bits::kSlice / 2 * 258 <= Batch::kMaxLength && Bits::kSlice <= Batch::kMaxElements);

template <typename Other>
struct Shared {
  Bits bits;
  Codes codes;
  union {
    Header header;
    Chain chain;
    Batch batch;
    Other other;  // for the caller, between streams
  };
  Extent taken;
  uint32_t end;  // of what a step has consumed, in bits
  uint32_t last_symbol;
};

// Every thread of the block holds the same decoder, and gets the same results from it.
template <typename Other>
class Decoder {
 public:
  __device__ Decoder(Shared<Other>& shared, const uint8_t* src, uint32_t src_size, uint8_t* dst,
                     uint32_t dst_size)
      : shared_(shared), src_(src), src_size_(src_size), dst_(dst), dst_size_(dst_size) {}

  // Reports whether the input starts with a valid stream, which fits in the output.
  __device__ bool run() {
    for (bool last = false; !last;) {
      load();
      const uint32_t head = shared_.bits.peek(0), type = head >> 1 & 3;
      last = head & 1;
      at_ += 3;
      const bool valid = type == 0   ? take_stored()
                         : type == 1 ? use_fixed_codes() && take_tokens()
                                     : type == 2 && read_codes() && take_tokens();
      if (!valid || at_ > 8 * uint64_t{src_size_}) return false;
    }
    __syncthreads();
    return true;
  }

  __device__ uint32_t consumed() const { return (at_ + 7) / 8; }
  __device__ uint32_t written() const { return written_; }

 private:
  __device__ void load() {
    __syncthreads();
    shared_.bits.load(src_, src_size_, at_);
  }

  __device__ bool take_stored() {
    const uint32_t start = consumed() + 4;
    if (start > src_size_) return false;
    const uint32_t sizes = kernel::load32(src_ + start - 4), size = sizes & 0xffff;
    if ((size ^ sizes >> 16) != 0xffff || size > min(src_size_ - start, dst_size_ - written_)) {
      return false;
    }
    copy_literal(dst_ + written_, src_ + start, size);
    written_ += size;
    at_ = 8 * uint64_t{start + size};
    return true;
  }

  __device__ bool use_fixed_codes() {
    if (fixed_) return true;
    const uint32_t i = threadIdx.x;
    if (i < kLiteralSymbols + kDistanceSymbols) {
      shared_.header.lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < 288 ? 8 : 5;
    }
    __syncthreads();
    fixed_ = true;
    return build_codes(kLiteralSymbols, kDistanceSymbols);
  }

  __device__ bool build_codes(uint32_t literals, uint32_t distances) {
    const uint8_t* lengths = shared_.header.lengths;
    return shared_.codes.literals.build(lengths, literals) &&
           shared_.codes.distances.build(lengths + literals, distances);
  }

  // The loaded bits start with the block, and hold any header.
  __device__ bool read_codes() {
    const uint32_t counts = shared_.bits.peek(3), stored = (counts >> 10 & 15) + 4;
    const uint32_t literals = (counts & 31) + 257, distances = (counts >> 5 & 31) + 1;
    constexpr uint32_t kFirstLength = 17;
    if (literals > 286 || distances > 30) return false;
    if (const uint32_t i = threadIdx.x; i < Header::kSymbols) {  // 16, 17, 18, 0, 8, 7, 9, 6, ...
      const uint32_t symbol = i < 3 ? 16 + i : i == 3 ? 0 : i % 2 == 0 ? 6 + i / 2 : 9 - i / 2;
      shared_.header.code_lengths[symbol] =
          i < stored ? shared_.bits.peek(kFirstLength + 3 * i) & 7 : 0;
    }
    __syncthreads();
    if (!shared_.header.code.build(shared_.header.code_lengths, Header::kSymbols)) return false;
    if (threadIdx.x == 0) {
      shared_.end = read_lengths(kFirstLength + 3 * stored, literals + distances);
    }
    __syncthreads();
    if (shared_.end == 0) return false;
    at_ += shared_.end - 3;
    fixed_ = false;
    return build_codes(literals, distances);
  }

  // Returns where the lengths end, or 0 if they are not valid.
  __device__ uint32_t read_lengths(uint32_t at, uint32_t count) {
    for (uint32_t i = 0, length = 0; i < count;) {
      const uint32_t bits = shared_.bits.peek(at);
      const Symbol symbol = shared_.header.code.read(bits);
      const uint32_t value = symbol.value();
      const uint32_t extra = value < 16 ? 0 : value == 16 ? 2 : value == 17 ? 3 : 7;
      const uint32_t repeats = (value < 16    ? 1
                                : value == 18 ? 11
                                              : 3) +
                               (bits >> symbol.bits() & ~(~0u << extra));
      if (value >= Header::kSymbols || (value == 16 && i == 0) || repeats > count - i) return 0;
      if (value != 16) length = value < 16 ? value : 0;
      for (const uint32_t end = i + repeats; i < end; i++) shared_.header.lengths[i] = length;
      at += symbol.bits() + extra;
    }
    return at;
  }

  __device__ bool take_tokens() {
    do {
      if (at_ >= 8 * uint64_t{src_size_}) return false;
      load();
      const uint64_t left = 8 * uint64_t{src_size_} - at_;
      const uint32_t slices = min((left - 1) / Bits::kSlice + 1, uint64_t{kThreads});
      const uint32_t entry = shared_.chain.find_entry(shared_.bits, shared_.codes, slices);
      if (!take_slices(entry != Chain::kStopped && threadIdx.x < slices, entry, slices)) {
        return false;
      }
      at_ += shared_.end;
    } while (shared_.last_symbol < Symbol::kEnd);
    return shared_.last_symbol == Symbol::kEnd;
  }

  // Calls visit(token) for each literal and match that starts in this thread's slice. Returns the
  // token that stops the chain there, or else a literal; its size is where that ends.
  template <typename Visit>
  __device__ Token each_token(uint32_t entry, Visit visit) const {
    uint32_t at = threadIdx.x * Bits::kSlice + entry;
    while (at < (threadIdx.x + 1) * Bits::kSlice) {
      const Token token = shared_.codes.read(shared_.bits, at);
      at += token.size;
      if (token.stops()) return {at, token.symbol};
      visit(token);
    }
    return {at, 0};
  }

  __device__ bool take_slices(bool reached, uint32_t entry, uint32_t slices) {
    Extent own = {};
    bool in_literal = false, has_match = false;  // Literals in a row are one element.
    if (reached) {
      const Token last = each_token(entry, [&](const Token& token) {
        own.packed += uint64_t{!(in_literal && token.is_literal())} << 32 | token.length;
        in_literal = token.is_literal();
        has_match |= !in_literal;
      });
      if (last.stops() || threadIdx.x == slices - 1) {
        shared_.end = last.size;
        shared_.last_symbol = last.symbol;
      }
    }
    const auto scan = kernel::block_scan<kThreads>(own.packed);
    const Extent before = {scan.before}, through = {scan.before + own.packed}, all = {scan.total};
    if (all.length() > dst_size_ - written_) return false;

    if (!__syncthreads_or(has_match)) {
      if (own.packed != 0) add_slice<false>(entry, before, {});
    } else {
      for (Extent done = {}; done.packed != all.packed; done = shared_.taken) {
        if (!take_batch(entry, before, through, done)) return false;
      }
    }
    written_ += all.length();
    return true;
  }

  // Takes the slices after those that are done, as far as they fit.
  __device__ bool take_batch(uint32_t entry, Extent before, Extent through, Extent done) {
    const auto fits = [&](Extent end) {
      return end.length() - done.length() <= Batch::kMaxLength &&
             end.elements() - done.elements() <= Batch::kMaxElements;
    };
    shared_.batch.clear();
    __syncthreads();
    bool valid = true;
    if (before.packed >= done.packed && fits(before)) {
      if (!fits(through) || threadIdx.x == kThreads - 1) {
        shared_.taken = fits(through) ? through : before;
      }
      if (fits(through) && through.packed != before.packed) {
        valid = add_slice<true>(entry, before, done);
      }
    }
    if (__syncthreads_or(!valid)) return false;
    const uint32_t begin = written_ + done.length(),
                   length = shared_.taken.length() - done.length();
    shared_.batch.write({dst_, begin, length, dst_ + begin, length});
    return true;
  }

  // Writes a slice's literals to their places, from where a batch takes them. Reports whether
  // the distances are valid.
  template <bool kInBatch>
  __device__ bool add_slice(uint32_t entry, Extent before, Extent done) {
    uint32_t number = before.elements() - done.elements(), start = before.length() - done.length();
    const uint32_t begin = written_ + done.length();
    bool valid = true, in_literal = false;
    each_token(entry, [&](const Token& token) {
      if (token.is_literal()) dst_[begin + start] = token.symbol;
      if (kInBatch && !(in_literal && token.is_literal())) {
        const uint32_t literal = Batch::literal_distance(begin, 0);
        shared_.batch.add(number++, start, token.is_literal() ? literal : token.distance);
      }
      valid &= token.distance <= begin + start;
      in_literal = token.is_literal();
      start += token.length;
    });
    return valid;
  }

  Shared<Other>& shared_;
  const uint8_t* const src_;
  const uint32_t src_size_;
  uint8_t* const dst_;
  const uint32_t dst_size_;
  uint64_t at_ = 0;  // in bits
  uint32_t written_ = 0;
  bool fixed_ = false;  // the codes are the fixed ones
};

}  // namespace deflate
}  // namespace decompress
