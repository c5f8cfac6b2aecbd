#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "interpose/shim/stack_switch.h"

// The recorder runs on the program's threads, whose stacks were not sized for it.

namespace culprit {

// Empty if it is not known.
std::span<std::byte> stack_of_this_thread();

// Whether the caller has room for the recorder, and for the calls that it makes to the driver. A fiber has
// none, since its bounds are not known.
bool stack_has_room();

// Lent to the calling thread. Null if there is no memory.
std::byte* borrow_spare_stack();
void return_spare_stack(std::byte* lowest);

// Tells `stack_has_room` where the thread is, for as long as it lives.
class OnSpareStack {
 public:
  explicit OnSpareStack(std::byte* lowest);
  OnSpareStack(const OnSpareStack&) = delete;
  ~OnSpareStack();

 private:
  std::optional<std::span<std::byte>> outer_;
};

// `action` must not throw. False, with nothing done, if there is no memory for a stack.
template <class Action>
bool with_stack_room(const Action& action) {
  if (stack_has_room()) [[likely]] {
    action();
    return true;
  }
  std::byte* spare = borrow_spare_stack();
  if (spare == nullptr) return false;
  run_on_stack(spare, [&] {
    const OnSpareStack switched(spare);
    action();
  });
  return_spare_stack(spare);
  return true;
}

}  // namespace culprit
