#pragma once

#include <array>
#include <optional>
#include <string>

#include "capture_format/memory/access.h"

namespace culprit {

// A load, store or atomic within a launch, and one thread that ran it.
struct Instruction {
  OpId launch;
  AccessKind access{};
  // The mangled name of the kernel, or of a function that it calls, and the offset into that.
  std::string function;
  uint64_t offset = 0;
  // Empty where the code has no line tables.
  std::string file;
  int line = 0;
  std::array<uint32_t, 3> block{};
  std::array<uint32_t, 3> thread{};
  // Only for an access that cannot succeed: where it went.
  std::optional<Address> bad_address;
  bool operator==(const Instruction&) const = default;
};

// "read", "write" or "atomic".
constexpr auto access_nouns = names("read", "write", "atomic");

}  // namespace culprit
