#include "interpose/stacks/stacks.h"

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include <algorithm>

namespace culprit {
namespace {

constexpr int deepest_stack = 128;
constexpr size_t deepest_managed_stack = 16;

// These frames differ between a call's entry and its return, and say nothing of the program.
bool leads_to_recorder(const Located& frame) {
  const std::string_view file = std::string_view(frame.name).substr(frame.name.rfind('/') + 1);
  return file.starts_with("libculprit") || file.starts_with("libcupti.so") || file.starts_with("libcuda.so");
}

// Paths may be temporary and addresses random, so neither goes into it.
StackKey lasting_key(std::span<const Located> frames, std::span<const SourceLine> managed) {
  uint64_t key = 0;
  for (const Located& frame : frames) {
    if (!frame.found) continue;
    key = seeded_draw(key ^ hash_of(std::as_bytes(std::span(frame.build_id))).low, frame.address - frame.load_bias);
  }
  for (const SourceLine& line : managed) {
    // A JVM names each lambda's class after its address.
    const std::string_view name = std::string_view(line.function).substr(0, line.function.find("$$Lambda"));
    key = seeded_draw(key ^ hash_of_text(name).low, static_cast<uint64_t>(line.line));
  }
  return StackKey{key};
}

}  // namespace

Stacks::Stacks(TraceWriter& writer) : writer_(writer) {
  for (const auto find : {find_java, find_python}) {
    if (auto runtime = find()) runtimes_.push_back(std::move(runtime));
  }
}

KnownStack Stacks::current() {
  std::array<void*, deepest_stack> buffer;
  std::span addresses(buffer.data(), static_cast<size_t>(std::max(0, unw_backtrace(buffer.data(), deepest_stack))));
  std::array<ManagedFrame, deepest_managed_stack> managed_buffer;
  std::span<ManagedFrame> managed;
  ManagedRuntime* runtime = nullptr;
  for (auto next = runtimes_.begin(); next != runtimes_.end() && managed.empty(); ++next) {
    runtime = next->get();
    managed = std::span(managed_buffer).first(runtime->walk(managed_buffer));
  }
  if (!managed.empty() && runtime->generates_code()) addresses = addresses.first(before_generated_code(addresses));

  Hash key = hash_of(std::as_bytes(addresses));
  if (!managed.empty()) key.low ^= hash_of(std::as_bytes(managed)).low;
  follow_epoch();
  {
    const std::shared_lock lock(mutex_);
    if (const auto known = stacks_.find(key); known != stacks_.end()) return known->second;
  }
  std::vector<SourceLine> lines;
  for (const ManagedFrame frame : managed) lines.push_back(runtime->describe(frame));
  return define(key, addresses, std::move(lines));
}

// Whatever the unwinder finds beyond generated code is a guess, and would make every stack a new one.
size_t Stacks::before_generated_code(std::span<void* const> addresses) {
  std::shared_lock reading(mutex_);
  for (size_t index = 0; index < addresses.size(); ++index) {
    if (const auto known = is_generated_.find(addresses[index]); known != is_generated_.end()) {
      if (known->second) return index;
      continue;
    }
    reading.unlock();
    const bool generated = !locate(addresses.subspan(index, 1)).front().found;
    {
      const std::scoped_lock lock(mutex_);
      is_generated_[addresses[index]] = generated;
    }
    if (generated) return index;
    reading.lock();
  }
  return addresses.size();
}

KnownStack Stacks::define(Hash key, std::span<void* const> addresses, std::vector<SourceLine> managed) {
  std::vector<Located> frames = locate(addresses);
  frames.erase(frames.begin(), std::ranges::find_if_not(frames, leads_to_recorder));
  Stack stack{.key = lasting_key(frames, managed)};
  stack.managed = std::move(managed);
  for (uint32_t index = 0; const Located& frame : frames) {
    const KnownBinary binary = frame.found ? binary_of(frame) : KnownBinary{};
    stack.frames.push_back({binary.id, frame.address - frame.load_bias});
    if (std::string name = binary.temporary ? exported_name(frame, binary.id) : ""; !name.empty()) {
      stack.names.push_back({index, {std::move(name)}});
    }
    ++index;
  }

  const std::scoped_lock lock(mutex_);
  if (const auto known = stacks_.find(key); known != stacks_.end()) return known->second;
  stack.id = StackId{++last_id_};
  writer_.define(stack);
  return stacks_[key] = {stack.id, stack.key};
}

Stacks::KnownBinary Stacks::binary_of(const Located& frame) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, added] = binaries_.try_emplace({frame.name, frame.build_id});
  if (added) {
    entry->second = {BinaryId{static_cast<uint32_t>(binaries_.size())}, is_temporary(frame.name)};
    writer_.define(Binary{entry->second.id, absolute_path(frame.name), frame.build_id});
  }
  return entry->second;
}

// The loader searches all of a library's symbols each time, so each address is asked about once.
std::string Stacks::exported_name(const Located& frame, BinaryId binary) {
  const Frame place{binary, frame.address - frame.load_bias};
  {
    const std::shared_lock lock(mutex_);
    if (const auto known = exported_names_.find(place); known != exported_names_.end()) return known->second;
  }
  std::string name = exported_function_at(frame.address);
  const std::scoped_lock lock(mutex_);
  return exported_names_[place] = std::move(name);
}

void Stacks::follow_epoch() {
  const uint64_t epoch = writer_.epoch();
  if (epoch_.load(std::memory_order_relaxed) == epoch) return;
  const std::scoped_lock lock(mutex_);
  if (epoch_.exchange(epoch) == epoch) return;
  stacks_.clear();
  nvtx_ranges_.clear();
  is_generated_.clear();
}

NvtxId Stacks::nvtx_range(std::string_view text) {
  if (text.empty()) return {};
  const Hash key = hash_of_text(text);
  follow_epoch();
  {
    const std::shared_lock lock(mutex_);
    if (const auto known = nvtx_ranges_.find(key); known != nvtx_ranges_.end()) return known->second;
  }
  const std::scoped_lock lock(mutex_);
  const auto [entry, added] = nvtx_ranges_.try_emplace(key, ++last_id_);
  if (added) writer_.define(NvtxRange{entry->second, std::string(text)});
  return entry->second;
}

}  // namespace culprit
