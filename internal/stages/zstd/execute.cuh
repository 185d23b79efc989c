// Writes a page's output from the decoded literals and sequences of its blocks (RFC 8878, 3.1.1.4).
#pragma once

#include "stages/decompress/batch.cuh"
#include "stages/decompress/long_copy.cuh"
#include "stages/zstd/checksum.cuh"
#include "stages/zstd/task.cuh"

namespace zstd {

constexpr uint32_t kThreads = decompress::kThreads;

namespace execute {

using decompress::Batch;
using decompress::BatchOf;
using decompress::Bytes;

// From about this length on, a sequence alone is copied sooner than in a batch.
constexpr uint32_t kLongSequence = 2048;
// The sequences that each thread adds to a batch, as two elements each.
constexpr uint32_t kPerThread = Batch::kMaxElements / 2 / kThreads;

union Shared {
  Batch batch;
  Checksum checksum;
};

// Writes one block. Every thread holds the same writer. Positions count from the block's start.
template <typename Out>
class BlockWriter {
 public:
  __device__ BlockWriter(const Task& task, const Block& block, const Output& output, Out out,
                         BatchOf<Out>& batch)
      : task_(task), block_(block), output_(output), out_(out), batch_(batch) {}

  // Reports whether all offsets are valid.
  __device__ bool run() {
    const uint32_t size = block_.size();
    while (done_ < size) {
      const Sums before = sums_before(next_), first = sums_before(next_ + 1);
      const bool alone =
          kWritesBytes && (first.end() - done_ >= kLongSequence || first.end() == size);
      if (!(alone ? take_sequence(before, first) : take_batch())) return false;
    }
    return true;
  }

 private:
  static constexpr bool kWritesBytes = sizeof(typename Out::Element) == 1;

  __device__ Sums sums_before(uint32_t index) const {
    return block_.sums_before(task_.sequences(block_), index);
  }

  __device__ const uint8_t* literals() const { return task_.decoded_literals(block_); }

  __device__ bool is_valid_offset(uint32_t offset, uint32_t match_start) const {
    return block_.is_valid_offset(output_, offset, match_start);
  }

  // Takes what is left of the next sequence.
  __device__ bool take_sequence(const Sums& before, const Sums& own) {
    uint8_t* out = task_.dst + output_.written;
    const uint32_t match_start = own.literals + before.matches;
    if (done_ < match_start) {
      decompress::copy_literal(out + done_, literals() + (done_ - before.matches),
                               match_start - done_);
      done_ = match_start;
      __syncthreads();
    }
    if (done_ < own.end()) {
      const uint32_t offset = output_.repeats.resolve(own.offset);
      if (!is_valid_offset(offset, match_start)) return false;
      decompress::copy_match(out + done_, offset, own.end() - done_);
      done_ = own.end();
      __syncthreads();
    }
    next_++;
    return true;
  }

  // Takes as much as a batch holds, which may start and end within a sequence.
  __device__ bool take_batch() {
    Sums sums[kPerThread + 1];
#pragma unroll
    for (uint32_t i = 0; i <= kPerThread; i++) {
      sums[i] = sums_before(next_ + threadIdx.x * kPerThread + i);
    }
    const uint32_t end =
        min(sums_before(next_ + kThreads * kPerThread).end(), done_ + Batch::kMaxLength);
    const auto clip = [&](uint32_t position) { return min(max(position, done_), end); };

    // One scan counts the elements, and in its high half the sequences that the batch completes.
    uint32_t counts = 0;
#pragma unroll
    for (uint32_t i = 0; i < kPerThread; i++) {
      const uint32_t middle = clip(sums[i + 1].literals + sums[i].matches);
      counts += (clip(sums[i].end()) < middle) + (middle < clip(sums[i + 1].end()));
      if (sums[i + 1].end() <= end) counts += 1 << 16;
    }
    batch_.clear();
    const kernel::Scan<uint32_t> scan = kernel::block_scan<kThreads>(counts);

    bool valid = true;
    uint32_t number = scan.before & 0xffff;
#pragma unroll
    for (uint32_t i = 0; i < kPerThread; i++) {
      const uint32_t match_start = sums[i + 1].literals + sums[i].matches;
      const uint32_t start = clip(sums[i].end()), middle = clip(match_start);
      if (start < middle) {
        batch_.add(number++, start - done_,
                   Batch::literal_distance(output_.written + start, start - sums[i].matches));
      }
      if (middle < clip(sums[i + 1].end())) {
        const uint32_t offset = output_.repeats.resolve(sums[i + 1].offset);
        valid &= is_valid_offset(offset, match_start);
        batch_.add(number++, middle - done_, offset);
      }
    }
    if (__syncthreads_or(!valid)) return false;

    batch_.write(
        {out_, output_.written + done_, end - done_, literals(), max(block_.literal_count, 1u)});
    done_ = end;
    next_ += scan.total >> 16;
    return true;
  }

  const Task& task_;
  const Block& block_;
  const Output& output_;
  const Out out_;
  BatchOf<Out>& batch_;
  uint32_t done_ = 0;  // the bytes written
  uint32_t next_ = 0;  // the first sequence that is not wholly written
};

// Takes the output at the block's start, and reports whether all offsets are valid. Also a barrier.
template <typename Out>
__device__ inline bool write_block(const Task& task, const Block& block, const Output& output,
                                   Out out, BatchOf<Out>& batch) {
  if (!block.is_one_byte()) return BlockWriter<Out>(task, block, output, out, batch).run();
  const uint8_t byte = task.src[block.literals.begin];
  const uint32_t size = block.size();
  for (uint32_t i = threadIdx.x; i < size; i += kThreads) *out.at(output.written + i) = byte;
  __syncthreads();
  return true;
}

__device__ inline bool check_frame(const Task& task, const Block& last, const Output& output,
                                   Shared& shared) {
  const uint32_t size = output.written - output.frame_begin;
  if (last.frame.content_size != kUnknownSize && last.frame.content_size != size) return false;
  return !last.frame.has_checksum ||
         shared.checksum.of(task.dst + output.frame_begin, size) == last.checksum;
}

}  // namespace execute

// Ends a round: writes the blocks that a split has not written, and checks their frames. Also a
// barrier.
__device__ __forceinline__ void write_blocks(const Task& task, execute::Shared& shared) {
  Progress& progress = task.progress();
  Output output = progress.output;
  const uint32_t placed = progress.placed;
  bool valid = !progress.failed;
  for (uint32_t i = 0; valid && i < progress.listed; i++) {
    const Block& block = task.blocks()[i];
    valid = block.begin(output, task.dst_size) &&
            (output.written < placed ||
             execute::write_block(task, block, output, execute::Bytes(task.dst), shared.batch));
    block.end(output);
    valid = valid && (!block.is_last || execute::check_frame(task, block, output, shared));
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    progress.output = output;
    progress.failed = !valid;
  }
  __syncthreads();
}

}  // namespace zstd
