// The barrier in shared memory on which a bulk copy signals that its bytes have landed.
#pragma once

#include "harness.cuh"

#if __CUDA_ARCH__ >= 900
namespace sample {

__device__ inline unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

class Mbarrier {
 public:
  __device__ unsigned address() const { return shared_address(&state_); }

  // A phase takes one arrival: that of the thread which starts the copy.
  __device__ void init() {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(address()) : "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }

  __device__ void arrive_and_expect(unsigned bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()), "r"(bytes)
                 : "memory");
  }

  // Bounded, and with no naps, so that all warps see the end of a phase at nearly the same time.
  __device__ void wait(int phase) {
    unsigned done = 0;
    for (int turn = 0; turn < 1 << 26 && done == 0; ++turn) {
      asm volatile(
          "{.reg .pred p; mbarrier.test_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p;}"
          : "=r"(done)
          : "r"(address()), "r"(phase % 2)
          : "memory");
    }
  }

 private:
  uint64_t state_;
};

}  // namespace sample

// The instruction's operands: destination, source, bytes and barrier.
#define BULK_LOAD "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
#endif
