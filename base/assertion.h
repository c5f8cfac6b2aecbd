#pragma once

#include <source_location>
#include <string_view>

namespace culprit {

// Throws std::logic_error, which names the place. A command then says "cannot tell", and the recorder stops
// recording and leaves the program alone.
[[noreturn]] void fail_assertion(std::string_view claim,
                                 std::source_location where = std::source_location::current());

// For what only a bug in culprit can make false. Unlike assert, it stays on in every build.
inline void ensure(bool holds, std::string_view claim,
                   std::source_location where = std::source_location::current()) {
  if (!holds) [[unlikely]]
    fail_assertion(claim, where);
}

}  // namespace culprit
