// The asynchronous copies of <cuda_pipeline.h>.
#pragma once

namespace emulator {

// Empties the running thread's queue, which an earlier block's thread may have left copies in.
void forget_copies();

}  // namespace emulator
