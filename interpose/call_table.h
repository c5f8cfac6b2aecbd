#pragma once

#include <span>
#include <string>
#include <string_view>

namespace culprit {

struct Call;

// Turns one driver function's calls into operations.
struct Translation {
  using Step = void (*)(Call& call, const void* parameters);

  // With the _v2 that decides its parameters, but no _ptsz or _ptds.
  std::string_view function;
  Step entered = nullptr;
  // Changes the parameters of an allocation, free, copy, memset or launch so that it has no effect.
  void (*spoil)(void* parameters) = nullptr;
  // Adds the call's outputs. May be null.
  Step succeeded = nullptr;
};

enum class CallClass {
  translated,
  // Changes nothing that a replay needs, so it is recorded only if a fatal error shows in it.
  harmless,
  // These two become gaps.
  unsupported,
  // Newer than the table.
  unknown,
};

struct DriverFunction {
  // Without _v2, _ptsz or _ptds.
  std::string name;
  CallClass call_class = CallClass::unknown;
  bool per_thread_default = false;
  const Translation* translation = nullptr;
  std::string exact_name;
  // Whether it fails once the context is dead. The callbacks of the others stay off, unless rules need them.
  bool reports_faults = false;
  // A launch, copy or memset, translated or not.
  bool queues_work = false;
  // It never waits, and programs poll with it.
  bool is_query = false;
};

// Takes CUPTI's name for a driver callback.
DriverFunction classify(std::string_view callback);

// With those that are newer than CUPTI's header.
std::span<const std::string_view> harmless_calls();

// The same function for a recording that saves no code, and so cannot be replayed.
DriverFunction without_replay(DriverFunction function);

}  // namespace culprit
