#include "interpose/stacks/stacks.h"

#include <x86intrin.h>

#include <algorithm>

#include "base/search.h"

namespace culprit {
namespace {

// A JVM takes about 4 µs for a walk. A burst of a thousand calls is walked whole; beyond that, walks are held
// to 1% of the thread's time.
constexpr std::chrono::microseconds time_per_walk{400};
constexpr auto longest_advance = 1000 * time_per_walk;
constexpr size_t most_walks_kept = 4096;
// Counting unloads takes the loader's lock, so it is done at most about every 8 µs. To unload one library and
// load another takes longer than that, so no reuse of an address is missed.
constexpr uint64_t cycles_between_counts = uint64_t{1} << 14;
constexpr const char* sampled_mark = "(the frames below are from an earlier call)";

// Paths may be temporary and addresses random, so neither goes into it.
StackKey lasting_key(std::span<const Located> frames, std::span<const SourceLine> managed) {
  uint64_t key = 0;
  for (const Located& frame : frames) {
    if (!frame.found) continue;
    key = seeded_draw(key ^ hash_of(std::as_bytes(std::span(frame.build_id))).low,
                      frame.address - frame.load_bias);
  }
  for (const SourceLine& line : managed) {
    // A JVM names each lambda's class after its address.
    const std::string_view name = std::string_view(line.function).substr(0, line.function.find("$$Lambda"));
    key = seeded_draw(key ^ hash_of_text(name).low, static_cast<uint64_t>(line.line));
  }
  return StackKey{key};
}

}  // namespace

Stacks::Stacks(TraceWriter& writer, bool exact, FindCaller find_caller)
    : writer_(writer), exact_(exact), find_caller_(std::move(find_caller)) {
  Unwinder::prepare_process();
  for (const auto find : {find_java, find_python}) {
    if (auto runtime = find()) runtimes_.push_back(std::move(runtime));
  }
}

// Every cache here is keyed by addresses, which the loader gives to the next library once one is unloaded.
void Stacks::follow_unloads(PerThread& thread) {
  if (const uint64_t now = __rdtsc(); now - unloads_counted_at_ >= cycles_between_counts) {
    if (const uint64_t unloads = count_unloads(); unloads != unloads_seen_) {
      forget_unloaded_binaries();
      unloads_seen_ = unloads;
    }
    unloads_counted_at_.store(now, std::memory_order_release);
  }
  const uint64_t version = code_version_;
  if (std::exchange(thread.code_version, version) == version) return;
  thread.unwinder.forget_code();
  thread.stacks = {};
  thread.generated = {};
  thread.last_walks.clear();
}

void Stacks::forget_unloaded_binaries() {
  std::vector<Located> before;
  std::vector<void*> addresses;
  {
    const std::shared_lock lock(mutex_);
    for (const auto& [bias, frame] : loaded_) {
      before.push_back(frame);
      addresses.push_back(reinterpret_cast<void*>(frame.address));
    }
  }
  const std::vector<Located> now = locate(addresses);
  const std::scoped_lock lock(mutex_);
  for (size_t index = 0; index < before.size(); ++index) {
    const Located& frame = before[index];
    const Located* listed = value_at(loaded_, frame.load_bias);
    // Another thread may have been here first.
    if (now[index] == frame || listed == nullptr || *listed != frame) continue;
    const BinaryId gone = binaries_.at({frame.name, frame.build_id}).id;
    std::erase_if(stacks_, [&](const auto& stack) { return contains(stack.second.binaries, gone); });
    loaded_.erase(frame.load_bias);
    is_generated_.clear();
    ++code_version_;
  }
}

KnownStack Stacks::current(PerThread& thread) {
  follow_unloads(thread);
  const auto known = std::ranges::find_if(runtimes_, &ManagedRuntime::knows_this_thread);
  ManagedRuntime* runtime = known != runtimes_.end() ? known->get() : nullptr;
  const bool generates_code = runtime != nullptr && runtime->generates_code();

  const auto frame = static_cast<StackSlot>(__builtin_frame_address(0));
  std::optional<NativeStack> native = thread.unwinder.look_up(frame);
  if (!native && generates_code)
    native = thread.unwinder.walk(frame, [&](void* address) { return is_generated(address, thread); });
  if (!native) native = thread.unwinder.walk(frame);
  if (generates_code) return under_generated_code(*runtime, *native, thread);

  ManagedStack managed;
  if (runtime != nullptr) managed.depth = runtime->walk(managed.frames);
  return intern(*native, runtime, managed, false, thread);
}

KnownStack Stacks::under_generated_code(ManagedRuntime& runtime, const NativeStack& native,
                                        PerThread& thread) {
  if (thread.last_walks.size() > most_walks_kept) thread.last_walks.clear();
  const auto [entry, first_time] = thread.last_walks.try_emplace(native.hash);
  LastWalk& last = entry->second;
  const auto now = std::chrono::steady_clock::now();
  if (!exact_ && !first_time && thread.walks_paid_until >= now + longest_advance) {
    return *last.recalled.get(true, 0, follow_epoch(), [&] {
      return std::optional(intern(native, &runtime, last.stack, true, thread));
    });
  }
  thread.walks_paid_until = std::max(thread.walks_paid_until, now) + time_per_walk;
  last = {};
  last.stack.depth = runtime.walk(last.stack.frames);
  return intern(native, &runtime, last.stack, false, thread);
}

bool Stacks::is_generated(void* address, PerThread& thread) {
  return *thread.generated.get(
      address, reinterpret_cast<uintptr_t>(address), 0, [&]() -> std::optional<bool> {
        {
          const std::shared_lock lock(mutex_);
          if (const auto known = is_generated_.find(address); known != is_generated_.end())
            return known->second;
        }
        const bool generated = !locate({&address, 1}).front().found;
        const std::scoped_lock lock(mutex_);
        return is_generated_[address] = generated;
      });
}

KnownStack Stacks::intern(const NativeStack& native, ManagedRuntime* runtime, const ManagedStack& managed,
                          bool sampled, PerThread& thread) {
  const auto frames = std::span(managed.frames).first(managed.depth);
  Hash key = native.hash;
  if (!frames.empty()) key.low ^= hash_of(std::as_bytes(frames)).low + (sampled ? 1 : 0);
  return *thread.stacks.get(key, key.low, follow_epoch(), [&]() -> std::optional<KnownStack> {
    {
      const std::shared_lock lock(mutex_);
      if (const auto known = stacks_.find(key); known != stacks_.end()) return known->second.known;
    }
    std::vector<SourceLine> lines;
    for (const ManagedFrame frame : frames) lines.push_back(runtime->describe(frame));
    // The native stack shows which native method it is, so only that one's callers are in doubt.
    if (sampled && lines.size() > 1) lines.insert(lines.begin() + 1, SourceLine{sampled_mark});
    return define(key, native.addresses, std::move(lines));
  });
}

KnownStack Stacks::define(Hash key, std::span<void* const> addresses, std::vector<SourceLine> managed) {
  std::vector<Located> frames = locate(addresses);
  // These frames differ between a call's entry and its return, and say nothing of the program.
  frames.erase(frames.begin(), std::ranges::find_if_not(frames, is_recorder_or_driver, file_name));
  // A hook that passes a pool's call on must not change the stack, or its key.
  std::erase_if(frames, [](const Located& frame) { return is_culprits(file_name(frame)); });
  const Caller caller = find_caller_(frames);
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
  if (const auto known = stacks_.find(key); known != stacks_.end()) return known->second.known;
  stack.id = StackId{++last_id_};
  writer_.define(stack);
  Interned& interned = stacks_[key] = {{stack.id, stack.key, caller}};
  for (const Frame frame : stack.frames) {
    if (!contains(interned.binaries, frame.binary)) interned.binaries.push_back(frame.binary);
  }
  return interned.known;
}

Stacks::KnownBinary Stacks::binary_of(const Located& frame) {
  const std::scoped_lock lock(mutex_);
  loaded_.try_emplace(frame.load_bias, frame);
  const auto [entry, added] = binaries_.try_emplace({frame.name, frame.build_id});
  if (added) {
    entry->second = {BinaryId{static_cast<uint32_t>(binaries_.size())}, is_temporary(frame.name)};
    writer_.define(Binary{entry->second.id, absolute_path(frame), frame.build_id});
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

uint64_t Stacks::follow_epoch() {
  const uint64_t epoch = writer_.epoch();
  if (epoch_ >= epoch) return epoch;
  const std::scoped_lock lock(mutex_);
  stacks_.clear();
  nvtx_ranges_.clear();
  is_generated_.clear();
  return epoch_ = epoch;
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
