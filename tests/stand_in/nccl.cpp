// libnccl.so.2, as the driver sees it: memory of its own that it shares, a query, and one kernel for each
// communicator of a group. No peer exists. The kernel adds one to the first word of the buffer that receives.

#include <cuda.h>

#include <map>
#include <utility>

#define EXPORT extern "C" __attribute__((visibility("default"))) int

namespace {

constexpr int in_progress = 7;

struct Comm {
  int ranks = 0;
  int rank = 0;
  bool blocks = true;
  CUdeviceptr own = 0;
  CUevent event = nullptr;
};

struct Task {
  CUdeviceptr to = 0;
  CUstream stream = nullptr;
};

int open_groups = 0;
std::map<Comm*, Task> tasks;

int launch(const Comm& comm, Task task) {
  if (!comm.blocks) return in_progress;
  CUfunction kernel = nullptr;
  cuModuleGetFunction(&kernel, nullptr, "ncclDevKernel_count");
  cuEventQuery(comm.event);
  CUdeviceptr to = task.to != 0 ? task.to : comm.own;
  void* argument = &to;
  return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, task.stream, &argument, nullptr);
}

int launch_unless_in_group() {
  int result = 0;
  if (open_groups != 0) return result;
  for (const auto& [comm, task] : std::exchange(tasks, {})) result |= launch(*comm, task);
  return result;
}

int enqueue(CUdeviceptr to, Comm* comm, CUstream stream) {
  Task& task = tasks.try_emplace(comm, Task{to, stream}).first->second;
  if (task.to == 0) task.to = to;
  return launch_unless_in_group();
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

EXPORT stand_in_comm(Comm** made, int ranks, int rank, int blocks) {
  Comm& comm = *(*made = new Comm{ranks, rank, blocks != 0});
  CUipcMemHandle handle{};
  cuMemAlloc(&comm.own, sizeof handle);
  cuIpcGetMemHandle(&handle, comm.own);
  cuMemcpyHtoD(comm.own, &handle, sizeof handle);
  return cuEventCreate(&comm.event, 0);
}

EXPORT ncclMemAlloc(CUdeviceptr* memory, size_t size) { return cuMemAlloc(memory, size); }
EXPORT ncclCommWindowRegister(Comm*, void*, size_t, void*, int) { return 0; }
EXPORT ncclCommCount(Comm* comm, int* ranks) { return (*ranks = comm->ranks, 0); }
EXPORT ncclCommUserRank(Comm* comm, int* rank) { return (*rank = comm->rank, 0); }
EXPORT ncclCommCuDevice(Comm*, int* device) { return (*device = 0, 0); }

EXPORT ncclGroupStart() { return (++open_groups, 0); }
EXPORT ncclGroupEnd() { return (--open_groups, launch_unless_in_group()); }

EXPORT ncclRecv(CUdeviceptr to, size_t, int, int, Comm* comm, CUstream stream) {
  return enqueue(to, comm, stream);
}
EXPORT ncclSend(CUdeviceptr, size_t, int, int, Comm* comm, CUstream stream) {
  return enqueue(0, comm, stream);
}

EXPORT ncclAllReduce(CUdeviceptr from, CUdeviceptr to, size_t count, int, int, Comm* comm, CUstream stream) {
  if (comm->ranks > 1) return enqueue(to, comm, stream);
  return from == to ? CUDA_SUCCESS : cuMemcpyPeerAsync(to, nullptr, from, nullptr, count, stream);
}

// The rest differ only in their parameters.
#define STAND_IN_COLLECTIVE(name, ...)                                                      \
  EXPORT name(CUdeviceptr, CUdeviceptr, size_t, __VA_ARGS__, Comm* comm, CUstream stream) { \
    return enqueue(0, comm, stream);                                                        \
  }
STAND_IN_COLLECTIVE(ncclReduce, int, int, int)
STAND_IN_COLLECTIVE(ncclReduceScatter, int, int)
STAND_IN_COLLECTIVE(ncclBroadcast, int, int)
STAND_IN_COLLECTIVE(ncclAllGather, int)
STAND_IN_COLLECTIVE(ncclAlltoAll, int)
STAND_IN_COLLECTIVE(ncclGather, int, int)
STAND_IN_COLLECTIVE(ncclScatter, int, int)

EXPORT ncclAllGatherConfig(CUdeviceptr, CUdeviceptr, size_t, int, Comm* comm, CUstream stream,
                           const void* config) {
  return config != nullptr ? enqueue(0, comm, stream) : CUDA_ERROR_INVALID_VALUE;
}

EXPORT ncclBcast(CUdeviceptr buffer, size_t count, int type, int root, Comm* comm, CUstream stream) {
  return ncclBroadcast(buffer, buffer, count, type, root, comm, stream);
}

// NOLINTEND(readability-identifier-naming)
