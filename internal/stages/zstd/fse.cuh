// Reads FSE distributions and builds their decoding tables, with one warp (RFC 8878, 4.1.1).
#pragma once

#include "device/kernel/warp.cuh"
#include "stages/zstd/bits.cuh"

namespace zstd {

// Returns how many lanes of a mask are below this one.
__device__ inline uint32_t lanes_below(uint32_t lanes) {
  return __popc(lanes & ((1u << kernel::lane_id()) - 1));
}

// The RFC allows offsets a log of only 8, but the CPU's decoder takes 9 for all codes.
constexpr uint32_t kMaxTableLog = 9;
constexpr uint32_t kFirstState = 1 << kMaxTableLog;

// An entry of a decoding table. States are numbered from kFirstState, which makes the next state
// `prefix` with `width` more bits shifted in. The two low fields of three entries can be summed in
// one addition, and a shift takes the entry itself as its count.
//
//   | prefix: 10 bits | symbol: 6 bits | the symbol's extra bits: 8 bits | width: 8 bits |
struct Entry {
  static constexpr uint32_t kMaxSymbol = 63;

  uint32_t packed;

  __device__ static Entry of(uint32_t prefix, uint32_t symbol, uint32_t extra, uint32_t width) {
    return {prefix << 22 | symbol << 16 | extra << 8 | width};
  }
  // Returns the entry that leads to the first state of a stream.
  __device__ static Entry start(uint32_t log) { return of(kFirstState >> log, 0, 0, log); }

  __device__ uint32_t width() const { return packed & 0xff; }
  __device__ uint32_t extra() const { return __byte_perm(packed, 0, 0x4441); }
  __device__ uint32_t symbol() const { return packed >> 16 & kMaxSymbol; }

  // Takes bits from the top of a word, and returns the next state.
  __device__ uint32_t next(uint32_t& bits) const {
    const uint32_t state = __funnelshift_l(bits, packed >> 22, packed);
    bits = __funnelshift_l(0, bits, packed);
    return state;
  }
};

// The symbols that have a probability, in rising order. All lanes hold the same Distribution and
// make the same calls. It takes at most 64 symbols, which either a format's symbols or its table's
// size sees to.
class Distribution {
 public:
  struct Shared {
    uint16_t through[64];  // the states of the symbols up to each, without those of rare ones
    uint16_t rank[64];     // the symbol's probability, plus its entries so far
    uint8_t symbols[64];
    uint8_t rare[64];  // the indices of those with a probability of "less than 1"
  };

  __device__ explicit Distribution(Shared& shared) : shared_(shared) {}

  __device__ uint32_t log() const { return log_; }

  __device__ void reset(uint32_t log) {
    log_ = log;
    count_ = rare_ = common_states_ = 0;
  }

  // The probability is -1 or positive.
  __device__ void add(uint32_t symbol, int32_t probability) {
    common_states_ += max(probability, 0);
    if (kernel::lane_id() == 0) {
      shared_.through[count_] = common_states_;
      shared_.rank[count_] = max(probability, 1);
      shared_.symbols[count_] = min(symbol, uint32_t{Entry::kMaxSymbol});
      if (probability < 0) shared_.rare[rare_] = count_;
    }
    rare_ += probability < 0;
    count_++;
  }

  // Takes a description from the front of a span. Like the CPU's decoder, it wants 4 bytes there
  // and more than one symbol.
  __device__ bool read(const uint8_t* src, Span& span, uint32_t max_log, uint32_t max_symbol) {
    if (span.size() < 4) return false;
    ForwardBits in = {src + span.begin, 8 * span.size()};
    reset(5 + in.take(4));
    if (log_ > max_log) return false;
    for (uint32_t left = 1 << log_, symbol = 0; left > 0; symbol++) {
      if (symbol > max_symbol) return false;
      const int32_t probability = in.take_up_to(left + 1) - 1;
      if (probability != 0) {
        add(symbol, probability);
        left -= max(probability, 1);
        continue;
      }
      for (uint32_t zeros = 3; zeros == 3 && symbol <= max_symbol; symbol += zeros) {
        zeros = in.take(2);
      }
    }
    if (in.at > in.size) return false;
    span.begin += (in.at + 7) / 8;
    return count_ > 1;
  }

  // Fills a table of 2^log entries. extra_bits maps a symbol to its Entry::extra.
  template <typename ExtraBits>
  __device__ void build(Entry* table, ExtraBits extra_bits) const {
    __syncwarp();
    spread(table);
    __syncwarp();
    for (uint32_t row = 0; row < 1u << log_; row += kernel::kWarpSize) {
      const uint32_t state = row + kernel::lane_id();
      const bool inside = state < 1u << log_;
      const uint32_t index = inside ? table[state].packed : count_;
      const uint32_t peers = __match_any_sync(kernel::kAllLanes, index);
      const uint32_t rank = inside ? shared_.rank[index] + lanes_below(peers) : 0;
      __syncwarp();
      if (inside) {
        const uint32_t symbol = shared_.symbols[index];
        const uint32_t width = log_ - high_bit(rank), base = (rank << width) - (1 << log_);
        table[state] = Entry::of((kFirstState + base) >> width, symbol, extra_bits(symbol), width);
        if (high_bit(peers) == int32_t(kernel::lane_id())) shared_.rank[index] = rank + 1;
      }
      __syncwarp();
    }
  }

 private:
  // Past the end it finds zeros.
  struct ForwardBits {
    const uint8_t* data;
    uint32_t size;
    uint32_t at = 0;

    __device__ uint32_t take(uint32_t width) {
      const uint32_t bits = at < size ? kernel::load_bits(data, at, min(width, size - at)) : 0;
      at += width;
      return bits;
    }

    // Takes a value of 0 to most, which is at least 2. The lowest values are one bit shorter.
    __device__ uint32_t take_up_to(uint32_t most) {
      const uint32_t width = high_bit(most), short_values = (2 << width) - 1 - most;
      const uint32_t low = take(width);
      return low >= short_values && take(1) != 0 ? low + (1 << width) - short_values : low;
    }
  };

  // Puts the index of each state's symbol in its entry.
  __device__ void spread(Entry* table) const {
    const uint32_t size = 1 << log_, step = size / 2 + size / 8 + 3;
    for (uint32_t i = kernel::lane_id(); i < rare_; i += kernel::kWarpSize) {
      table[size - 1 - i] = {shared_.rare[i]};
    }
    for (uint32_t row = 0, placed = 0; row < size; row += kernel::kWarpSize) {
      const uint32_t visit = row + kernel::lane_id(), state = visit * step & (size - 1);
      const bool is_free = visit < size && state < common_states_;
      const uint32_t free_lanes = __ballot_sync(kernel::kAllLanes, is_free);
      if (is_free) table[state] = {owner(placed + lanes_below(free_lanes))};
      placed += __popc(free_lanes);
    }
  }

  // Returns the index of the symbol that gets the nth common state.
  __device__ uint32_t owner(uint32_t n) const {
    uint32_t index = 0;
#pragma unroll
    for (uint32_t step = 32; step > 0; step /= 2) {
      if (index + step < count_ && shared_.through[index + step - 1] <= n) index += step;
    }
    return index;
  }

  Shared& shared_;
  uint32_t log_ = 0, count_ = 0, rare_ = 0, common_states_ = 0;
};

}  // namespace zstd
