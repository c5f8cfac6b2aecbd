// Kernels whose machine code kernel_code_test.cpp reads. They are never run.

#include <new>

#define COPY(instruction, offset)                                                                   \
  asm volatile(instruction ::"r"(static_cast<unsigned>(__cvta_generic_to_shared(tile + (offset)))), \
               "l"(from + (offset)), "r"(bytes)                                                     \
               : "memory")

extern __shared__ int tile[];

extern "C" __global__ void copies_whole(const int* from, int bytes) {
  COPY("cp.async.cg.shared.global [%0], [%1], 16;", 0);
  COPY("cp.async.ca.shared.global [%0], [%1], 4;", 4);
}

extern "C" __global__ void copies_both_ways(const int* from, int bytes) {
  COPY("cp.async.cg.shared.global [%0], [%1], 16;", 0);
  COPY("cp.async.cg.shared.global [%0], [%1], 16, %2;", 4);
  COPY("cp.async.ca.shared.global [%0], [%1], 8, %2;", 8);
}

extern "C" __global__ void fences_for_the_gpu(volatile int* flag) {
  __threadfence();
  *flag = 1;
}

extern "C" __global__ void fences_for_the_host(volatile int* flag) {
  __threadfence_system();
  *flag = 1;
}

__device__ __noinline__ int* new_int() { return new int; }

extern "C" __global__ void allocates(void** result) { *result = malloc(4); }
extern "C" __global__ void allocates_aligned(void** result) {
// Clang, which lints this file, does not declare it.
#ifdef __NVCC__
  *result = __nv_aligned_device_malloc(64, 64);
#endif
}
extern "C" __global__ void allocates_in_callee(void** result) { *result = new_int(); }

struct Source {
  __device__ virtual void* next() { return nullptr; }
};
struct HeapSource : Source {
  __device__ void* next() override { return malloc(4); }
};

extern "C" __global__ void makes_source(void* place, bool from_heap) {
  if (from_heap) {
    new (place) HeapSource;
  } else {
    new (place) Source;
  }
}
extern "C" __global__ void allocates_through_pointer(Source* source, void** result) {
  *result = source->next();
}

extern "C" __global__ void touches_plainly(const int* from, int* to) { *to = from[0] + __ldg(from + 1); }
extern "C" __global__ void touches_volatile(const volatile int* from, volatile int* to) { *to = *from; }
extern "C" __global__ void loads_past_the_cache(const int* from, int* to) { *to = __ldcg(from); }

extern "C" __global__ void sums_atomically(int* sum) { atomicAdd(sum + threadIdx.x, 1); }
extern "C" __global__ void appends(int* count, int* list) { list[atomicAdd(count + threadIdx.x, 1)] = 1; }
extern "C" __global__ void inserts(int* slot, int* winner) { *winner = atomicCAS(slot, 0, 1); }

// The comments mark lines for kernel_lines_test.cpp.
__device__ __forceinline__ void raise_flag(volatile int* flag) {
  *flag = 1;  // inlined store
}
__device__ __noinline__ void lower_flag(volatile int* flag) {
  *flag = 0;  // called store
}
extern "C" __global__ void has_lines(volatile int* flags) {
  const int seen = flags[1];  // first load
  flags[2] = seen;            // first store
  raise_flag(flags);
}
extern "C" __global__ void uses_toolkit(int* counts) {
  counts[9] = 0;
  atomicAdd(counts + threadIdx.x, 1);  // toolkit's atomic
}
extern "C" __global__ void calls_out(volatile int* flag) { lower_flag(flag); }

#if __CUDA_ARCH__ >= 900
#define WAIT() asm volatile("griddepcontrol.wait;" ::: "memory")
#define TRIGGER() asm volatile("griddepcontrol.launch_dependents;" ::: "memory")
#else
#define WAIT() static_cast<void>(0)
#define TRIGGER() static_cast<void>(0)
#endif

extern "C" __global__ void triggers_first(const int* from, int* to) {
  TRIGGER();
  WAIT();
  to[threadIdx.x] = from[threadIdx.x];
}
extern "C" __global__ void waits_then_triggers(const int* from, int* to) {
  WAIT();
  TRIGGER();
  to[threadIdx.x] = from[threadIdx.x];
}
extern "C" __global__ void triggers_last(const int* from, int* to) {
  to[threadIdx.x] = from[threadIdx.x];
  TRIGGER();
}
extern "C" __global__ void fences_then_triggers(const int* from, int* to) {
  to[threadIdx.x] = from[threadIdx.x];
  __threadfence();
  TRIGGER();
}
extern "C" __global__ void triggers_then_raises_flag(volatile int* flag) {
  TRIGGER();
  *flag = 1;
}
extern "C" __global__ void waits_if_bool(const int* from, int* to, bool waits) {
  if (waits) WAIT();
  const unsigned row = blockIdx.x * blockDim.x + threadIdx.x;
  to[row] = from[row];
}
extern "C" __global__ void waits_if_int(const int* from, int* to, int waits, int rows) {
  const int row = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (row >= rows) return;
  if (waits != 0) WAIT();
  to[row] = from[row];
}
extern "C" __global__ void loads_then_waits(int* weights, int* from, int* to) {
  const int weight = weights[threadIdx.x];
  WAIT();
  to[threadIdx.x] = weight * from[threadIdx.x];
}
extern "C" __global__ void waits_in_loop(int* first, int* values, int rounds) {
  int sum = first[threadIdx.x];
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    sum += values[round];
    WAIT();
  }
  *first = sum;
}
extern "C" __global__ void waits_in_one_warp(int* from, int* to) {
  if (threadIdx.x < 32) {
    WAIT();
    asm volatile("bar.arrive 1, 64;" ::: "memory");
  } else {
    asm volatile("bar.sync 1, 64;" ::: "memory");
    to[threadIdx.x] = from[threadIdx.x];
    WAIT();
  }
}
extern "C" __global__ void waits_then_jumps(int* from, int* to) {
  int value = from[threadIdx.x];
  WAIT();
  asm volatile(
      "{ targets: .branchtargets one, two, three; brx.idx %0, targets;"
      "one: st.u32 [%1], %0; two: st.u32 [%1 + 8], %0; three: }" ::"r"(value),
      "l"(to));
}

extern "C" __global__ void atomic_sum(int* values) { atomicAdd(values + threadIdx.x, 3); }
extern "C" __global__ void atomic_sum_in_block(int* values) { atomicAdd_block(values + threadIdx.x, 3); }
extern "C" __global__ void atomic_least(int* values) { atomicMin(values + threadIdx.x, 3); }
extern "C" __global__ void atomic_bits(int* values) { atomicOr(values + threadIdx.x, 3); }
extern "C" __global__ void atomic_swap_if(int* values) { atomicCAS(values + threadIdx.x, 0, 3); }
extern "C" __global__ void atomic_float_sum(float* values) { atomicAdd(values + threadIdx.x, 3.0F); }
extern "C" __global__ void atomic_ticket(int* values, int* tickets) {
  tickets[threadIdx.x] = atomicAdd(values + threadIdx.x, 3);
}
