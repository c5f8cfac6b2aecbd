#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <variant>

#include "capture_format/ids.h"

namespace culprit {

enum class CallKind { alloc, host_alloc, free, copy, memset, launch, sync, other };

struct Fault {
  enum class Kind { illegal_address, trap, delay, drop };
  Kind kind{};
  std::chrono::nanoseconds delay{};
  bool operator==(const Fault&) const = default;
};

// "on=launch,kernel=gather*,skip=10,count=5,do=delay:5ms".
struct Rule {
  std::string text;
  // A kind of call, or one driver function.
  std::variant<CallKind, std::string> on;

  std::optional<std::string> kernel;
  std::optional<StreamId> stream;
  std::optional<ThreadId> thread;
  uint64_t min_bytes = 0;

  uint64_t skip = 0;
  uint64_t count = UINT64_MAX;
  uint64_t percent = 100;

  Fault fault;
};

// Throws BadInput, naming the key at fault.
Rule parse_rule(std::string_view text);

}  // namespace culprit
