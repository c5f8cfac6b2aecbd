#include "interpose/sources/unreported_calls.h"

#include <cuda.h>
#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <format>

#include "base/search.h"
#include "driver/driver.h"
#include "interpose/host/memory.h"

namespace culprit {
namespace {

struct LateCall {
  // For cuGetProcAddress.
  const char* name;
  int cuda_version;
  // That version's symbol in the driver, and its name to CUPTI.
  const char* callback;
};

// What CUDA has added since 12.4, the oldest that culprit runs on, and a replay could not do without.
constexpr auto late_calls = std::to_array<LateCall>({
    {"cuCtxRecordEvent", 12050, "cuCtxRecordEvent"},
    {"cuCtxWaitEvent", 12050, "cuCtxWaitEvent"},
    {"cuMemcpyBatchAsync", 12080, "cuMemcpyBatchAsync"},
    {"cuMemcpy3DBatchAsync", 12080, "cuMemcpy3DBatchAsync"},
    {"cuMemBatchDecompressAsync", 12080, "cuMemBatchDecompressAsync"},
    {"cuMemcpyBatchAsync", 13000, "cuMemcpyBatchAsync_v2"},
    {"cuMemcpy3DBatchAsync", 13000, "cuMemcpy3DBatchAsync_v2"},
    {"cuMemPrefetchBatchAsync", 13000, "cuMemPrefetchBatchAsync"},
    {"cuMemDiscardBatchAsync", 13000, "cuMemDiscardBatchAsync"},
    {"cuCtxSynchronize", 13000, "cuCtxSynchronize_v2"},
    {"cuLaunchHostFunc", 13010, "cuLaunchHostFunc_v2"},
    {"cuMemcpyWithAttributesAsync", 13020, "cuMemcpyWithAttributesAsync"},
    {"cuMemcpy3DWithAttributesAsync", 13020, "cuMemcpy3DWithAttributesAsync"},
    {"cuStreamBeginRecaptureToGraph", 13030, "cuStreamBeginRecaptureToGraph"},
});

// Those of every binary but the driver, which has all of its own entry points.
std::vector<Range> writable_segments() {
  std::vector<Range> segments;
  dl_iterate_phdr(
      [](dl_phdr_info* binary, size_t, void* found) {
        std::vector<Range> writable;
        for (const auto& header : std::span(binary->dlpi_phdr, binary->dlpi_phnum)) {
          if (header.p_type != PT_LOAD) continue;
          const Range segment{Address{binary->dlpi_addr + header.p_vaddr}, header.p_memsz};
          if (segment.contains(Address{reinterpret_cast<uintptr_t>(cuda().cuInit)})) return 0;
          if ((header.p_flags & PF_W) != 0) writable.push_back(rounded_out(segment, sizeof(void*)));
        }
        std::ranges::copy(writable, std::back_inserter(*static_cast<std::vector<Range>*>(found)));
        return 0;
      },
      &segments);
  return segments;
}

}  // namespace

UnreportedCalls::UnreportedCalls(std::span<const DriverFunction> reported, int driver_cuda_version) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  auto* look_up = reinterpret_cast<decltype(&cuGetProcAddress_v2)>(dlsym(driver, "cuGetProcAddress_v2"));
  for (const LateCall& call : late_calls) {
    if (call.cuda_version > driver_cuda_version ||
        contains(reported, call.callback, &DriverFunction::exact_name))
      continue;
    const auto add = [&](const void* address) {
      if (address != nullptr) entry_points_.push_back({address, call.name, call.cuda_version});
    };
    // For a program that is linked to the driver.
    add(dlsym(driver, call.callback));
    for (const auto stream :
         {CU_GET_PROC_ADDRESS_LEGACY_STREAM, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM}) {
      void* address = nullptr;
      if (look_up(call.name, &address, call.cuda_version, stream, nullptr) == CUDA_SUCCESS) add(address);
    }
  }
}

std::optional<std::string> UnreportedCalls::gap_for(const void* entry_point) const {
  const EntryPoint* found = first_with(entry_points_, entry_point, &EntryPoint::address);
  if (found == nullptr) return std::nullopt;
  return std::format(
      "the program can call {} of CUDA {}.{}, which this libcupti is too old to report; name one of that "
      "release or later in CULPRIT_CUPTI, or in LD_PRELOAD if the program loads its own",
      found->name, found->cuda_version / 1000, found->cuda_version % 1000 / 10);
}

std::optional<std::string> UnreportedCalls::gap_in_loaded_binaries() const {
  if (empty()) return std::nullopt;
  constexpr uint64_t piece_size = uint64_t{64} << 10;
  for (const Range segment : writable_segments()) {
    for (Address at = segment.begin; at < segment.end(); at = at + piece_size) {
      const auto piece = read_if_mapped({at, Space::pageable, std::min(piece_size, segment.end() - at)});
      for (size_t offset = 0; piece && offset < piece->size(); offset += sizeof(void*)) {
        const void* word = nullptr;
        std::memcpy(static_cast<void*>(&word), &(*piece)[offset], sizeof word);
        if (word == nullptr) continue;
        if (auto gap = gap_for(word)) return gap;
      }
    }
  }
  return std::nullopt;
}

}  // namespace culprit
