// Decompresses gzip pages, one to a block. It accepts what gzip.go in hostcodec does.
#include "stages/checksum/crc32.cuh"
#include "stages/decompress/adler32.cuh"
#include "stages/decompress/deflate.cuh"
#include "stages/decompress/job.cuh"

namespace decompress {
namespace gzip {

static_assert(checksum::kThreads == kThreads);
using Shared = deflate::Shared<checksum::Crc32>;
using Decoder = deflate::Decoder<checksum::Crc32>;

// Every thread of the block holds the same page, and gets the same results from it.
class Page {
 public:
  __device__ Page(Shared& shared, const Job& job) : shared_(shared), job_(job) {}

  // Reports whether the input is valid and fills the output.
  __device__ bool decode() {
    const bool is_zlib = job_.src_size >= 2 && number(0, 2) != kMagic;
    while (at_ < job_.src_size) {
      if (!(is_zlib ? skip_zlib_header() : skip_header())) return false;
      uint8_t* const dst = job_.dst + written_;
      Decoder decoder(shared_, job_.src + at_, left(), dst, job_.dst_size - written_);
      if (!decoder.run()) return false;
      const uint32_t size = decoder.written();
      at_ += decoder.consumed();
      written_ += size;
      if (is_zlib) {
        return left() >= 4 && __byte_perm(number(at_, 4), 0, 0x0123) == adler32(dst, size) &&
               written_ == job_.dst_size;
      }
      if (left() < 8 || number(at_ + 4, 4) != size) return false;
      if (number(at_, 4) != shared_.other.of(dst, size)) return false;
      at_ += 8;
    }
    return written_ == job_.dst_size;
  }

 private:
  static constexpr uint32_t kMagic = 0x8b1f, kDeflate = 8;

  __device__ uint32_t left() const { return job_.src_size - at_; }

  __device__ uint32_t number(uint32_t at, uint32_t size) const {
    return kernel::load32(job_.src + at, size) & ~0u >> (32 - 8 * size);
  }

  __device__ bool skip(uint32_t size) {
    if (size > left()) return false;
    at_ += size;
    return true;
  }

  __device__ bool skip_text() {
    constexpr uint32_t kLongestText = 512;
    for (uint32_t i = 0; i < min(left(), kLongestText); i++) {
      if (job_.src[at_ + i] == 0) return skip(i + 1);
    }
    return false;
  }

  __device__ bool skip_header() {
    constexpr uint32_t kHasChecksum = 2, kHasExtra = 4, kHasName = 8, kHasComment = 16;
    const uint32_t start = at_;
    if (!skip(10) || number(start, 3) != (kDeflate << 16 | kMagic)) return false;
    const uint32_t flags = job_.src[start + 3];
    if (flags >= 2 * kHasComment) return false;
    if (flags & kHasExtra && !(skip(2) && skip(number(at_ - 2, 2)))) return false;
    if ((flags & kHasName && !skip_text()) || (flags & kHasComment && !skip_text())) return false;
    if (!(flags & kHasChecksum)) return true;
    const uint32_t crc = shared_.other.of(job_.src + start, at_ - start);
    return skip(2) && number(at_ - 2, 2) == (crc & 0xffff);
  }

  __device__ bool skip_zlib_header() {
    constexpr uint32_t kHasDictionary = 32, kEmptyDictionary = 1u << 24;
    const uint32_t method = job_.src[0], flags = job_.src[1];
    if ((method & 0x8f) != kDeflate || (method << 8 | flags) % 31 != 0) return false;
    return flags & kHasDictionary ? skip(6) && number(2, 4) == kEmptyDictionary : skip(2);
  }

  Shared& shared_;
  const Job& job_;
  uint32_t at_ = 0, written_ = 0;
};

}  // namespace gzip

// Two blocks share a multiprocessor, so that one works while the other waits at a barrier.
extern "C" __global__ void __launch_bounds__(kThreads, 2)
    decompress_gzip(const Job* jobs, uint32_t count) {
  __shared__ gzip::Shared shared;
  kernel::block_per_job(jobs, count, [&](const Job& job) {
    if (!gzip::Page(shared, job).decode() && threadIdx.x == 0) {
      job.page->code = kernel::kBadCompression;
    }
  });
}

}  // namespace decompress
