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
  // Adds the call's outputs. May be null.
  Step succeeded = nullptr;
};

enum class CallClass {
  translated,
  // Changes nothing that a replay needs, so its callback stays off.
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
};

// Takes CUPTI's name for a driver callback.
DriverFunction classify(std::string_view callback);

}  // namespace culprit
