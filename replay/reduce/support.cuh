// What repro.cu needs besides the CUDA toolkit.
//
// Its operations run twice: one at a time, which gives the right result, and then as the program issued them,
// with one stream late. Memory lies at the recorded addresses, because the data may hold pointers.
#pragma once

#include <cuda.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <string>
#include <vector>

using Address = CUdeviceptr;
using Bytes = std::string;

inline bool provoking = false;
inline bool fixed = false;

// Exit code 1 is the bug. Any other trouble gives 3.
inline void check(CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return;
  const char* name = "an unknown error";
  cuGetErrorName(result, &name);
  const bool is_fault = result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_ASSERT ||
                        (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
  std::printf("%s: %s in %s\n", is_fault ? "FAIL" : "cannot run", name, call);
  std::exit(is_fault ? 1 : 3);
}
#define CHECK(call) check(call, #call)

inline Bytes zeros(size_t size) { return Bytes(size, '\0'); }

// From the folder that holds the program.
inline Bytes file(const char* name) {
  std::ifstream in(std::filesystem::read_symlink("/proc/self/exe").parent_path() / name, std::ios::binary);
  if (!in) check(CUDA_ERROR_FILE_NOT_FOUND, name);
  return {std::istreambuf_iterator<char>(in), {}};
}

inline CUmodule load(const char* name) {
  CUmodule module;
  CHECK(cuModuleLoadData(&module, file(name).data()));
  return module;
}

inline CUfunction kernel(CUmodule module, const char* name) {
  CUfunction function;
  CHECK(cuModuleGetFunction(&function, module, name));
  cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  return function;
}

inline Address variable(CUmodule module, const char* name) {
  Address address;
  CHECK(cuModuleGetGlobal(&address, nullptr, module, name));
  return address;
}

inline CUstream stream(int number) {
  static std::map<int, CUstream> streams;
  if (!streams[number]) CHECK(cuStreamCreate(&streams[number], CU_STREAM_NON_BLOCKING));
  return streams[number];
}

inline CUevent event(long number) {
  static std::map<long, CUevent> events;
  if (!events[number]) CHECK(cuEventCreate(&events[number], CU_EVENT_DISABLE_TIMING));
  return events[number];
}

inline void finish() { CHECK(cuCtxSynchronize()); }
inline void finish(CUstream stream) { CHECK(cuStreamSynchronize(stream)); }
inline void record(CUevent event, CUstream stream) { CHECK(cuEventRecord(event, stream)); }
inline void wait(CUevent event, CUstream stream) { CHECK(cuStreamWaitEvent(stream, event, 0)); }

inline void wait_for(CUstream leader, CUstream follower) {
  record(event(0), leader);
  wait(event(0), follower);
}

inline void issued() {
  if (!provoking) finish();
}

__global__ void sleep_for(int milliseconds) {
  for (int round = 0; round < 10 * milliseconds; ++round) __nanosleep(100'000);
}

// Makes the stream late, as a busy GPU would.
inline void hold(CUstream stream) {
  sleep_for<<<1, 1, 0, stream>>>(provoking ? 300 : 0);
  if (cudaGetLastError() != cudaSuccess)
    check(CUDA_ERROR_NOT_SUPPORTED, "sleep_for; build with -arch=native");
}

// The first run allocates, so that the second need not: that may wait for the GPU.
inline std::vector<void*> pinned_blocks;
inline size_t pinned_blocks_used = 0;
inline Address pinned(size_t size) {
  if (pinned_blocks_used == pinned_blocks.size()) {
    CHECK(cuMemHostAlloc(&pinned_blocks.emplace_back(), size + 1, CU_MEMHOSTALLOC_DEVICEMAP));
  }
  return reinterpret_cast<Address>(std::memset(pinned_blocks[pinned_blocks_used++], 0, size));
}

inline void write_on_host(Address to, const Bytes& bytes) {
  std::memcpy(reinterpret_cast<void*>(to), bytes.data(), bytes.size());
}

inline Address staged(const Bytes& bytes) {
  const Address buffer = pinned(bytes.size());
  write_on_host(buffer, bytes);
  return buffer;
}

struct Rows {
  size_t width, height = 1, to_pitch = 0, from_pitch = 0;
};

inline void copy(Address to, Address from, Rows rows, CUstream stream) {
  for (size_t row = 0; row < rows.height; ++row) {
    CHECK(cuMemcpyAsync(to + row * rows.to_pitch, from + row * rows.from_pitch, rows.width, stream));
  }
  issued();
}

inline std::vector<std::pair<Address, size_t>> readbacks;
inline void read_back(Address from, Rows rows, CUstream stream) {
  readbacks.emplace_back(pinned(rows.width * rows.height), rows.width * rows.height);
  copy(readbacks.back().first, from, rows, stream);
}

inline void set(Address to, uint64_t value, int element_size, Rows rows, CUstream stream) {
  const size_t pitch = std::max(rows.to_pitch, rows.width), count = rows.width / element_size;
  if (element_size == 1) CHECK(cuMemsetD2D8Async(to, pitch, value, count, rows.height, stream));
  if (element_size == 2) CHECK(cuMemsetD2D16Async(to, pitch, value, count, rows.height, stream));
  if (element_size == 4) CHECK(cuMemsetD2D32Async(to, pitch, value, count, rows.height, stream));
  if (element_size == 8) CHECK(cuStreamWriteValue64(stream, to, value, 0));
  issued();
}

// Stands for whatever else the memory may hold. The mask picks bytes by their address modulo 64.
inline void poison(Address to, size_t size, uint64_t mask, uint8_t value, CUstream stream) {
  if (mask == UINT64_MAX) return set(to, value, 1, {size}, stream);
  for (size_t offset = 0; offset < std::min<size_t>(size, 64); ++offset) {
    if (mask >> (to + offset) % 64 & 1)
      set(to + offset, value, 1, {1, (size - offset + 63) / 64, 64}, stream);
  }
}

struct Attribute {
  unsigned id, value[3];
};

// The arguments are packed as the kernel reads them, in words of 8 bytes. Those left out are zero.
inline void launch(CUfunction kernel, dim3 grid, dim3 block, unsigned shared_bytes, CUstream stream,
                   size_t size, std::vector<uint64_t> words, const std::vector<Attribute>& attributes = {}) {
  words.resize(size / 8 + 1);
  std::vector<CUlaunchAttribute> all;
  for (const Attribute& attribute : attributes) {
    all.emplace_back().id = CUlaunchAttributeID(attribute.id);
    std::memcpy(&all.back().value, attribute.value, sizeof attribute.value);
  }
  if (shared_bytes != 0)
    CHECK(cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes));
  const CUlaunchConfig config{grid.x,  grid.y,       grid.z, block.x,    block.y,
                              block.z, shared_bytes, stream, all.data(), unsigned(all.size())};
  void* packed[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, words.data(), CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                    CU_LAUNCH_PARAM_END};
  CHECK(cuLaunchKernelEx(&config, kernel, nullptr, size != 0 ? packed : nullptr));
  issued();
}

enum Place { on_device, on_host };
struct Memory {
  Address address;
  size_t size;
  Place place;
  bool mapped = false;
};
inline std::vector<Memory> memory;

inline void unmap(Address address) {
  for (Memory& part : memory) {
    if (address - part.address >= part.size) continue;
    CHECK(cuMemUnmap(part.address, part.size));
    part.mapped = false;
  }
}

// The driver honours a wanted address only at this alignment, and before there is a context.
inline bool reserve_addresses() {
  constexpr Address unit = 32 << 20;
  for (size_t next = 0; next < memory.size();) {
    const Address begin = memory[next].address / unit * unit;
    Address end = begin, given = 0;
    for (; next < memory.size() && memory[next].address / unit * unit <= end; ++next) {
      end = (memory[next].address + memory[next].size + unit - 1) / unit * unit;
    }
    if (cuMemAddressReserve(&given, end - begin, 0, begin, 0) != CUDA_SUCCESS || given != begin) return false;
  }
  return true;
}

inline void map(Memory& part) {
  int node = 0;
  CHECK(cuDeviceGetAttribute(&node, CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID, 0));
  if (node < 0) node = 0;
  CUmemAccessDesc access[2] = {{{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
                               {{CU_MEM_LOCATION_TYPE_HOST_NUMA, node}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}};
  CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED};
  properties.location = access[part.place].location;
  CUmemGenericAllocationHandle handle;
  CHECK(cuMemCreate(&handle, part.size, &properties, 0));
  CHECK(cuMemMap(part.address, part.size, 0, handle, 0));
  CHECK(cuMemSetAccess(part.address, part.size, access, part.place + 1));
  part.mapped = true;
}

inline Bytes results_of(void (*run)(), uint8_t fill) {
  for (Memory& part : memory) {
    if (!part.mapped) map(part);
    CHECK(cuMemsetD8(part.address, fill, part.size));
  }
  finish();
  pinned_blocks_used = 0;
  readbacks.clear();
  run();
  finish();
  Bytes results;
  for (const auto& [buffer, size] : readbacks) results.append(reinterpret_cast<const char*>(buffer), size);
  return results;
}

inline int reproduce(int argc, char** argv, void (*run)(), uint8_t first_fill, uint8_t second_fill,
                     std::vector<Memory> parts) {
  fixed = argc == 2 && std::string(argv[1]) == "--fixed";
  if (argc > 1 && !fixed) return std::puts("usage: repro [--fixed]"), 2;
  memory = std::move(parts);
  CHECK(cuInit(0));
  if (!reserve_addresses()) {
    // A new process gets a new layout.
    const std::string tries = std::getenv("REPRO_TRIES") ? std::getenv("REPRO_TRIES") : "";
    setenv("REPRO_TRIES", (tries + '.').c_str(), 1);
    if (tries.size() < 20) execv("/proc/self/exe", argv);
    check(CUDA_ERROR_OUT_OF_MEMORY, "reserving the recorded addresses");
  }
  CUcontext context;
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxSetCurrent(context));

  const Bytes right = results_of(run, first_fill);
  provoking = true;
  const Bytes got = results_of(run, second_fill);
  size_t wrong = 0;
  for (size_t index = 0; index < right.size(); ++index) wrong += right[index] != got[index];
  if (wrong == 0) return std::puts("PASS"), 0;
  std::printf("FAIL: %zu of %zu bytes are not as they were one operation at a time\n", wrong, right.size());
  return 1;
}
