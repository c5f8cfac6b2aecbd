#include "interpose/pools/pytorch.h"

#include <algorithm>

namespace culprit {
namespace {

constexpr const char* c10_cuda_name = "libc10_cuda.so";
constexpr const char* torch_cuda_name = "libtorch_cuda.so";

bool is_pytorchs(const Located& frame) {
  return file_name(frame) == c10_cuda_name || file_name(frame) == torch_cuda_name;
}

std::string_view function_of(const Located& frame, const Library* library) {
  const auto* symbol = library != nullptr ? library->symbol_at(frame.address - 1) : nullptr;
  return symbol != nullptr ? std::string_view(symbol->name) : "";
}

// Not a lambda of its, which may run on another thread while the allocator waits with its lock held.
bool is_device_pools(std::string_view function) {
  return function.starts_with("_ZN3c104cuda20CUDACachingAllocator6Native");
}

// No lock is held while the loader is asked. Of threads that come here together, one keeps its library.
void find_once(std::atomic<const Library*>& place, const char* soname, std::string_view part_of_names,
               auto& pool) {
  if (place != nullptr) return;
  std::unique_ptr<Library> library = Library::find(soname, part_of_names);
  const Library* none = nullptr;
  if (library && place.compare_exchange_strong(none, library.get())) pool.found(*library.release());
}

}  // namespace

void PyTorch::start() {
  find_libraries();
  started_ = true;
}

void PyTorch::find_libraries() {
  find_once(c10_cuda_, c10_cuda_name, "3c10", device_);
  find_once(torch_cuda_, torch_cuda_name, "CachingHostAllocator", pinned_);
}

Caller PyTorch::caller_in(std::span<const Located> frames) {
  if (!started_ || std::ranges::none_of(frames, is_pytorchs)) return Caller::program;
  find_libraries();
  const Library* c10_cuda = c10_cuda_;
  const Library* torch_cuda = torch_cuda_;
  // An allocator may call the program, whose calls are then its own. So only the innermost frames count.
  auto frame = std::ranges::find_if_not(
      frames, [](const Located& inner) { return file_name(inner).starts_with("libcudart"); });
  const bool from_torch_cuda = frame != frames.end() && file_name(*frame) == torch_cuda_name;
  Caller caller = Caller::program;
  for (; frame != frames.end() && is_pytorchs(*frame) && caller == Caller::program; ++frame) {
    if (is_device_pools(function_of(*frame, c10_cuda))) caller = Caller::pytorch_device_pool;
    if (!function_of(*frame, torch_cuda).empty()) caller = Caller::pytorch_pinned_pool;
  }
  // A segment may come from a library of the program's choice, so here any frame will do.
  const bool allocating = std::ranges::any_of(frames, [&](const Located& any) {
    const std::string_view function = function_of(any, c10_cuda);
    return is_device_pools(function) && function.find("6mallocE") != std::string_view::npos;
  });
  if (allocating && c10_cuda != nullptr) {
    return caller == Caller::pytorch_device_pool ? Caller::pytorch_device_malloc
                                                 : Caller::under_pytorch_malloc;
  }
  const bool has_names = torch_cuda != nullptr && torch_cuda->symbol("", "") != nullptr;
  return caller == Caller::program && from_torch_cuda && !has_names ? Caller::nameless_pytorch : caller;
}

void PyTorch::recorded(const Operation& operation, Caller caller) {
  if (caller == Caller::pytorch_pinned_pool || caller == Caller::nameless_pytorch)
    pinned_.called_driver(operation);
  const Library* c10_cuda = c10_cuda_;
  if (c10_cuda == nullptr) return;
  if (caller == Caller::pytorch_device_malloc || caller == Caller::under_pytorch_malloc)
    device_.attach(*c10_cuda);
  device_.check_backend(*c10_cuda);
}

bool PyTorch::records_blocks_of(Caller caller) const {
  if (caller == Caller::pytorch_pinned_pool) return pinned_.is_recorded();
  return (caller == Caller::pytorch_device_pool || caller == Caller::pytorch_device_malloc) &&
         device_.is_recorded();
}

}  // namespace culprit
