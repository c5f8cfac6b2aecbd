#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <variant>

#include "base/enum_names.h"
#include "faults/sites.h"

namespace culprit {

enum class CallKind { alloc, host_alloc, free, copy, memset, launch, sync, other };
// The words that follow `on=`. `other` has none.
constexpr auto names_of(CallKind) {
  return names("alloc", "host-alloc", "free", "copy", "memset", "launch", "sync");
}

CallKind call_kind_of(const Operation& call);
// As live rules see it: mapped memory was allocated by cuMemCreate, and a graph is one launch.
CallKind live_kind_of(const Trace& trace, const Operation& call);
// Whether such a call has no effect when it is made to fail. Any other runs, and only its result changes.
inline bool can_be_refused(CallKind kind) { return kind < CallKind::sync; }

struct Fault {
  enum class Kind { illegal_address, trap, assertion, delay, drop, bit_flip, error, sticky };
  Kind kind{};
  std::chrono::nanoseconds delay{};
  Result code;
  // The matcher's draw, which picks the bit to flip.
  uint64_t draw = 0;

  // These kill the context.
  bool is_real() const { return kind <= Kind::assertion; }
  bool runs_kernel_first() const { return kind <= Kind::delay; }
  bool changes_result() const { return kind >= Kind::error; }
  bool operator==(const Fault&) const = default;
};

// A key of NVIDIA's injector. Of those that fit a call, only the first in each API counts.
struct Selector {
  bool runtime = false;
  // CUPTI's callback id; or a function's exact name in lower case, where "*" is any.
  std::variant<uint32_t, std::string> callback;
};

// "on=launch,kernel=gather*,skip=10,count=5,do=delay:5ms".
struct Rule {
  std::string text;
  // A string is one driver or runtime function, in all its variants.
  std::variant<CallKind, std::string, Selector> on;

  std::optional<std::string> kernel;
  std::optional<StreamId> stream;
  std::optional<ThreadId> thread;
  std::optional<SiteKey> site;
  uint64_t min_bytes = 0;
  // Only allocations that would take the program's device memory over this.
  std::optional<uint64_t> cap;

  uint64_t skip = 0;
  uint64_t count = UINT64_MAX;
  uint64_t percent = 100;

  Fault fault;

  bool names_runtime_call() const;
  bool can_fire() const { return percent != 0 && count != 0; }
  // Whether the user should hear if it never does. A cap may well stay unreached.
  bool is_meant_to_fire() const { return can_fire() && !cap; }
};

// A kernel that waits holds a GPU that others may share.
constexpr std::chrono::seconds longest_delay{10};

// These throw BadInput, naming the key at fault.
Rule parse_rule(std::string_view text);
// Rules end at a semicolon or a line's end. A # that begins a word begins a comment.
std::vector<std::string> split_rules(std::string_view text);
std::vector<Rule> parse_rules(std::string_view text);

// The text of a rule for one call: that which follows `skip` others at its site.
std::string rule_for_one_call(CallKind kind, SiteKey site, uint64_t skip, std::string_view action);
Rule memory_cap_rule(uint64_t bytes);

}  // namespace culprit
