// A library that is linked with NCCL, as PyTorch's is.

#include <cstddef>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int ncclAllReduce(const void*, void*, size_t, int, int, void*, void*);

extern "C" __attribute__((visibility("default"))) int average(void* bytes, size_t count, void* comm,
                                                              void* stream) {
  return ncclAllReduce(bytes, bytes, count, 0, 0, comm, stream);
}
