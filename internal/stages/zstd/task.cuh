// What the kernels are given, and what they leave for each other in a page's scratch.
#pragma once

#include "device/kernel/kernel.cuh"
#include "stages/zstd/repeats.cuh"

namespace zstd {

constexpr uint32_t kMaxBlockSize = 128 << 10;
constexpr uint32_t kMinMatch = 3;
constexpr uint32_t kSections = 2;  // of a block: sequences and literals
constexpr uint64_t kUnknownSize = ~uint64_t{0};

// The room in scratch for a Progress, a Block and a Sequence. The arena is given out in grains.
constexpr uint32_t kProgressSize = 128;
constexpr uint32_t kSlotSize = 128;
constexpr uint32_t kSequenceSize = 8;
constexpr uint32_t kGrain = 16;

// The three codes of a sequence, in the order of their tables in a block.
enum Field : uint32_t { kLiteralLength, kOffset, kMatchLength, kFields };

// Part of a page's input.
struct Span {
  uint32_t begin, end;

  __device__ uint32_t size() const { return end - begin; }
};

struct Frame {
  uint64_t content_size;  // or kUnknownSize
  uint32_t window;
  bool has_checksum;

  __device__ uint32_t max_block_size() const { return min(window, kMaxBlockSize); }
};

// Where a frame last described its tables. A span is empty until it has.
struct Tables {
  Span huffman;       // a tree and the streams after it
  Span fse[kFields];  // a sequences section, from its modes on
};

// A decoded sequence. Its lengths are summed from the block's start, so that any thread can tell
// where it goes. The sums take 17 bits, but as they only grow, Block can say where the top bit
// is 1.
struct alignas(8) Sequence {
  uint32_t offset;    // see repeats.cuh
  uint16_t literals;  // the sum of literal lengths up to and with this one
  uint16_t matches;   // the same for matches, less 1
};

// The literal and match lengths of a block's sequences, summed up to and with one of them.
struct Sums {
  uint32_t literals, matches;
  uint32_t offset;  // of that sequence, not yet resolved

  __device__ uint32_t end() const { return literals + matches; }
};

// How far the output has been written.
struct Output {
  uint32_t written, frame_begin;
  Repeats repeats;
};

// A raw or RLE block is listed as one with such literals and no sequences.
struct Block {
  enum Coding : uint8_t { kRaw, kRun, kHuffman, kTreeless };

  Frame frame;
  Tables tables;
  Span literals, sequences;  // without their headers
  uint32_t literal_count, sequence_count;
  uint32_t arena_at;  // of its decoded literals, which its sequences follow
  uint32_t checksum;  // of the frame, in its last block
  Coding coding;
  bool is_first, is_last, has_four_streams;

  // What decoding the sequences adds.
  uint32_t matches;                    // the sum of their lengths
  uint32_t low_literals, low_matches;  // how many sequences have sums that fit in 16 bits
  Repeats repeats;                     // at the block's end

  Output start;  // only in a page that is split

  __device__ uint32_t size() const { return literal_count + matches; }
  __device__ bool is_one_byte() const { return coding == kRun && sequence_count == 0; }

  // Takes the output up to the block's start, and reports whether the block fits.
  __device__ bool begin(Output& output, uint32_t dst_size) const {
    if (is_first) output = {output.written, output.written, Repeats::of_new_frame()};
    return size() <= dst_size - output.written;
  }
  __device__ void end(Output& output) const {
    output.written += size();
    if (sequence_count > 0) output.repeats = output.repeats.then(repeats);
  }

  // The literals after the last sequence count as one more, which has no match.
  __device__ Sums sums_before(const Sequence* decoded, uint32_t index) const {
    if (index == 0) return {};
    if (index > sequence_count) return {literal_count, matches};
    const Sequence sequence = decoded[index - 1];
    return {sequence.literals + (index > low_literals ? 1u << 16 : 0),
            sequence.matches + (index > low_matches ? 1u << 16 : 0) + 1, sequence.offset};
  }

  // Takes the output at the block's start, from where match_start counts.
  __device__ bool is_valid_offset(const Output& output, uint32_t offset,
                                  uint32_t match_start) const {
    return offset <= min(frame.window, output.written - output.frame_begin + match_start);
  }

  __device__ bool has_literals_in_arena() const {
    return coding >= kHuffman || (coding == kRun && sequence_count > 0);
  }
  __device__ uint32_t literals_room() const {
    return has_literals_in_arena() ? in_grains(literal_count) : 0;
  }
  __device__ uint32_t room() const {
    return literals_room() + in_grains(sequence_count * kSequenceSize);
  }
  __device__ static uint32_t in_grains(uint32_t size) { return (size + kGrain - 1) & -kGrain; }
};

// How far the input has been listed.
struct Cursor {
  Frame frame;
  Tables tables;
  uint32_t at;
  bool in_frame;
};

struct Progress {
  Cursor cursor;
  Output output;
  uint32_t listed;  // the blocks of this round
  uint32_t failed;
  uint32_t placed;  // the output of the first round, if the page is split
};

static_assert(sizeof(Progress) <= kProgressSize && sizeof(Block) <= kSlotSize);
static_assert(sizeof(Sequence) == kSequenceSize);

struct Task {
  kernel::Page* page;
  const uint8_t* src;
  uint8_t* dst;
  uint8_t* scratch;  // a Progress, slots for Blocks, the arena, and any cells
  uint32_t src_size;
  uint32_t dst_size;
  uint32_t slots;
  uint32_t arena_size;
  uint32_t share;
  uint32_t shares;
  uint32_t stretch_size;

  __device__ Progress& progress() const { return *reinterpret_cast<Progress*>(scratch); }
  __device__ Block* blocks() const { return reinterpret_cast<Block*>(scratch + kProgressSize); }
  __device__ uint8_t* literals(const Block& block) const {
    return scratch + kProgressSize + slots * kSlotSize + block.arena_at;
  }
  __device__ Sequence* sequences(const Block& block) const {
    return reinterpret_cast<Sequence*>(literals(block) + block.literals_room());
  }
  __device__ const uint8_t* decoded_literals(const Block& block) const {
    return block.has_literals_in_arena() ? literals(block) : src + block.literals.begin;
  }
  __device__ uint32_t* cells() const {
    return reinterpret_cast<uint32_t*>(scratch + kProgressSize + slots * kSlotSize + arena_size);
  }
};

}  // namespace zstd
