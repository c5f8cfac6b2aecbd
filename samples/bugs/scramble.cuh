// The work that hides a missing barrier: one warp's write lands long before the others finish this.
#pragma once

namespace sample {

// Each round needs the one before, so a thread takes some tens of microseconds.
__host__ __device__ inline unsigned scramble(unsigned key) {
  for (int round = 0; round < 4000; ++round) {
    key ^= key << 13;
    key ^= key >> 17;
    key ^= key << 5;
  }
  return key;
}

}  // namespace sample
