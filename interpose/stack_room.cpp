#include "interpose/stack_room.h"

#include <pthread.h>

#include <mutex>
#include <utility>

namespace culprit {
namespace {

constexpr size_t room_needed = size_t{128} << 10;

// The thread's own stack, or the spare one that it is on.
constinit thread_local std::optional<std::span<std::byte>> current_stack;

// Each spare stack that is not lent out holds the address of the next, in its last word.
std::mutex lending;
std::byte* first_spare = nullptr;

std::byte*& next_after(std::byte* spare) {
  return reinterpret_cast<std::byte**>(spare + spare_stack_size)[-1];
}

// Asking takes room too.
void find_own_stack() {
  std::byte* spare = borrow_spare_stack();
  if (spare == nullptr) return;
  run_on_stack(spare, [] { current_stack = stack_of_this_thread(); });
  return_spare_stack(spare);
}

}  // namespace

std::span<std::byte> stack_of_this_thread() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* lowest = nullptr;
  size_t bytes = 0;
  pthread_attr_getstack(&attributes, &lowest, &bytes);
  pthread_attr_destroy(&attributes);
  return {static_cast<std::byte*>(lowest), bytes};
}

bool stack_has_room() {
  if (!current_stack) [[unlikely]]
    find_own_stack();
  const std::span<std::byte> stack = current_stack.value_or(std::span<std::byte>());
  const uintptr_t room =
      reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - reinterpret_cast<uintptr_t>(stack.data());
  return room >= room_needed && room < stack.size();
}

std::byte* borrow_spare_stack() {
  const std::scoped_lock lock(lending);
  return first_spare != nullptr ? std::exchange(first_spare, next_after(first_spare)) : map_spare_stack();
}

void return_spare_stack(std::byte* lowest) {
  const std::scoped_lock lock(lending);
  next_after(lowest) = std::exchange(first_spare, lowest);
}

OnSpareStack::OnSpareStack(std::byte* lowest)
    : outer_(std::exchange(current_stack, std::span(lowest, spare_stack_size))) {}

OnSpareStack::~OnSpareStack() { current_stack = outer_; }

}  // namespace culprit
