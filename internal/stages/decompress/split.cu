// Lets many blocks share a large Snappy page. See split.go.
#include "stages/decompress/decoder.cuh"
#include "stages/decompress/survey.cuh"

namespace decompress {
namespace split {

// A page has a few stretches for each part, so the blocks of its parts share them out.
__device__ inline void guess(const Job& job, uint32_t part, Survey& survey) {
  for (uint32_t number = 1 + part; number < job.stretch_count(); number += job.part_count()) {
    const Stretch stretch = survey.guess(job, number);
    if (threadIdx.x == 0) job.stretches()[number] = stretch;
  }
}

// Follows the true chain through a page. Every thread of the block holds the same walk.
class Walk {
 public:
  __device__ Walk(const Job& job, uint32_t first_token) : job_(job), at_(first_token) {}

  // Reports whether the tokens fill both input and output. If so, every part has a mark.
  __device__ bool run(Survey& survey) {
    while (at_ < job_.src_size) {
      const uint32_t number = at_ / kStretchSize;
      if (number > 0 && job_.stretches()[number].entry == at_) {
        take_guesses(number);
      } else {
        take(survey.measure(job_, at_));
      }
    }
    return at_ == job_.src_size && written_ == job_.dst_size;
  }

 private:
  __device__ void take(const Stretch& stretch) {
    if (threadIdx.x == 0) mark_parts(stretch, written_);
    at_ = stretch.exit;
    written_ += stretch.length;
  }

  // Takes a stretch that was guessed right, and those after it that each enter where the one before
  // exits, a thread for each.
  __device__ void take_guesses(uint32_t first) {
    const Stretch* guesses = job_.stretches() + first;
    const uint32_t i = threadIdx.x;
    const bool exists = first + i < job_.stretch_count();
    const Stretch own = exists ? guesses[i] : Stretch{};
    const bool follows = exists && (i == 0 || own.entry == guesses[i - 1].exit);
    const uint32_t breaks = kernel::block_scan<kThreads>(uint32_t{!follows}).before;
    const bool right = follows && breaks == 0;
    const auto lengths = kernel::block_scan<kThreads>(uint64_t{right ? own.length : 0});
    if (right) mark_parts(own, written_ + lengths.before);
    at_ = guesses[__syncthreads_count(right) - 1].exit;
    written_ += lengths.total;
  }

  // Gives a stretch's entry to the parts that start within its output.
  __device__ void mark_parts(const Stretch& stretch, uint64_t written) const {
    const uint64_t end = written + stretch.length;
    uint64_t part = (written + kPartSize - 1) / kPartSize;
    for (; part < job_.part_count() && part * kPartSize < end; part++) {
      job_.marks()[part] = {stretch.entry, static_cast<uint32_t>(written)};
    }
  }

  const Job& job_;
  uint32_t at_;
  uint64_t written_ = 0;
};

__device__ inline void confirm(const Job& job, Survey& survey) {
  Stream input = {job.src, job.src_size};
  const bool parsed =
      Snappy::open(input, job.dst_size) && Walk(job, job.src_size - input.size).run(survey);
  if (threadIdx.x == 0) *job.progress() = {parsed, parsed, parsed};
}

// Moves a part's mark on to the part's first token.
__device__ inline void cut(const Job& job, uint32_t part, Survey& survey) {
  if (!job.progress()->parsed) return;
  const Mark mark = job.marks()[part];
  const uint32_t begin = part * kPartSize;
  if (mark.written == begin) return;
  const uint32_t at = survey.find(job, mark.at, begin - mark.written);
  if (threadIdx.x != 0) return;
  job.marks()[part] = {at, begin};
  if (at == Survey::kNowhere) {
    atomicExch(&job.progress()->cut, 0u);
    atomicExch(&job.progress()->decoded, 0u);
  }
}

// To its decoder a part is a whole stream, so a match into an earlier part is a fault.
__device__ inline void decode(const Job& job, uint32_t part, tokens::Shared& shared) {
  if (!job.progress()->cut) return;
  const Mark mark = job.marks()[part];
  const uint32_t end = part + 1 < job.part_count() ? job.marks()[part + 1].at : job.src_size;
  const Stream input = {job.src + mark.at, end - mark.at};
  const uint32_t size = min(kPartSize, job.dst_size - mark.written);
  const bool valid = tokens::Decoder<Snappy>(shared, input, job.dst + mark.written, size).run();
  if (!valid && threadIdx.x == 0) atomicExch(&job.progress()->decoded, 0u);
}

}  // namespace split

extern "C" __global__ void __launch_bounds__(kThreads, 2)
    decompress_guess(const PartJob* jobs, uint32_t count) {
  __shared__ Survey survey;
  kernel::block_per_job(jobs, count,
                        [&](const PartJob& job) { split::guess(job.page, job.part, survey); });
}

extern "C" __global__ void __launch_bounds__(kThreads)
    decompress_confirm(const Job* jobs, uint32_t count) {
  __shared__ Survey survey;
  kernel::block_per_job(jobs, count, [&](const Job& job) { split::confirm(job, survey); });
}

extern "C" __global__ void __launch_bounds__(kThreads, 2)
    decompress_cut(const PartJob* jobs, uint32_t count) {
  __shared__ Survey survey;
  kernel::block_per_job(jobs, count,
                        [&](const PartJob& job) { split::cut(job.page, job.part, survey); });
}

extern "C" __global__ void __launch_bounds__(kThreads, 2)
    decompress_parts(const PartJob* jobs, uint32_t count) {
  __shared__ tokens::Shared shared;
  kernel::block_per_job(jobs, count,
                        [&](const PartJob& job) { split::decode(job.page, job.part, shared); });
}

}  // namespace decompress
