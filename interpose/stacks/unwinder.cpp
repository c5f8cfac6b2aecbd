#include "interpose/stacks/unwinder.h"

#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "interpose/stack_room.h"

namespace culprit {
namespace {

// Adding a stack to the cache costs as much as some tens of walks. These limits bound the time and the memory
// that a thread wastes if its stacks never repeat.
constexpr uint64_t walks_per_insertion = 31;
constexpr size_t most_insertions = 1024;
constexpr size_t most_in_a_bucket = 8;

constexpr ptrdiff_t most_saved_registers = 7;

[[gnu::always_inline]] inline std::span<void* const> unwind(std::span<void*> buffer) {
  return buffer.first(
      static_cast<size_t>(std::max(0, unw_backtrace(buffer.data(), static_cast<int>(buffer.size())))));
}

StackSlot register_in(unw_cursor_t& cursor, unw_regnum_t name) {
  unw_word_t value = 0;
  unw_get_reg(&cursor, name, &value);
  return reinterpret_cast<StackSlot>(value);
}

// Null if it is not in memory.
StackSlot where_frame_pointer_is_saved(unw_cursor_t& cursor) {
  unw_save_loc_t place{};
  const bool saved = unw_get_save_loc(&cursor, UNW_X86_64_RBP, &place) == 0 && place.type == UNW_SLT_MEMORY;
  return saved ? reinterpret_cast<StackSlot>(place.u.addr) : nullptr;
}

// The kernel reads the new mask before it looks at what to do with it, so this changes nothing.
bool is_readable(unw_word_t address) {
  constexpr int no_such_action = -1;
  const int saved_errno = errno;
  const bool readable = address != 0 &&
                        syscall(SYS_rt_sigprocmask, no_such_action, address, nullptr, sizeof address) != 0 &&
                        errno != EFAULT;
  errno = saved_errno;
  return readable;
}

// libunwind's own function tests an address by writing it to a pipe, which it keeps open. After a program has
// closed all descriptors, that would read from, write to and close the program's own files.
int access_memory(unw_addr_space_t, unw_word_t address, unw_word_t* value, int is_write, void*) {
  auto* word = reinterpret_cast<unw_word_t*>(address);
  if (is_write != 0) {
    *word = *value;
  } else if (is_readable(address)) {
    std::memcpy(value, word, sizeof *value);
  } else {
    return -UNW_EINVAL;
  }
  return 0;
}

// As unw_backtrace, but without its cache of each return address's frame size, which cannot be flushed.
std::span<void* const> unwind_by_steps(std::span<void*> buffer) {
  unw_context_t context;
  unw_cursor_t cursor;
  if (unw_getcontext(&context) != 0 || unw_init_local(&cursor, &context) != 0) return {};
  size_t depth = 0;
  while (depth < buffer.size() && unw_step(&cursor) > 0)
    buffer[depth++] = static_cast<void*>(const_cast<void**>(register_in(cursor, UNW_REG_IP)));
  return buffer.first(depth);
}

}  // namespace

void Unwinder::prepare_process() { unw_get_accessors(unw_local_addr_space)->access_mem = access_memory; }

void Unwinder::forget_code() {
  unw_flush_cache(unw_local_addr_space, 0, 0);
  for (std::vector<CachedStack>& bucket : cache_) bucket.clear();
  insertions_ = 0;
  code_has_changed_ = true;
}

std::optional<NativeStack> Unwinder::look_up(StackSlot frame) const {
  const auto is_there = [](CheckedWord check) { return *check.slot == check.word; };
  for (const CachedStack& stack : cache_[bucket_of(frame)]) {
    if (stack.frame == frame && std::ranges::all_of(stack.checks, is_there))
      return NativeStack{stack.addresses, stack.hash};
  }
  return std::nullopt;
}

NativeStack Unwinder::walk(StackSlot frame, const std::function<bool(void*)>& is_generated) {
  std::span<void* const> all;
  size_t native = 0;
  for (size_t depth = is_generated ? std::min(deepest_native_ + 1, deepest_stack) : deepest_stack;;
       depth = deepest_stack) {
    const std::span<void*> room = std::span(buffer_).first(depth);
    all = code_has_changed_ ? unwind_by_steps(room) : unwind(room);
    native = is_generated ? static_cast<size_t>(std::ranges::find_if(all, is_generated) - all.begin())
                          : all.size();
    if (native < depth || depth == deepest_stack) break;
  }
  deepest_native_ = std::max(deepest_native_, native);

  const std::span<void* const> own(all.begin(), std::ranges::find(all.first(native), frame[1]));
  const std::span<void* const> addresses = all.first(native).subspan(own.size());
  const NativeStack stack{addresses, hash_of(std::as_bytes(addresses))};
  if (++walks_ % walks_per_insertion == 0 && !addresses.empty())
    insert(frame, all.first(std::min(native + 1, all.size())).subspan(own.size()), stack);
  return stack;
}

bool Unwinder::is_on_own_stack(StackSlot slot) const {
  const auto* byte = reinterpret_cast<const std::byte*>(slot);
  return own_stack_ && byte >= own_stack_->data() && byte < own_stack_->data() + own_stack_->size();
}

// Finds the words that decide where a walk goes. Each return address is one: it names a function, whose frame
// has a fixed size, and so says where the next return address lies. Two kinds of frame have no fixed size.
// One that uses alloca is found through its frame pointer, and one that GCC has realigned through a saved
// register, so those words are checked too. Gives none for any other layout, such as a signal's frame.
std::vector<Unwinder::CheckedWord> Unwinder::words_to_check(StackSlot frame,
                                                            std::span<void* const> addresses) const {
  unw_context_t context;
  unw_cursor_t cursor;
  if (unw_getcontext(&context) != 0 || unw_init_local(&cursor, &context) != 0) return {};
  while (register_in(cursor, UNW_REG_SP) <= frame) {
    if (unw_step(&cursor) <= 0) return {};
  }
  std::vector<CheckedWord> checks;
  for (size_t index = 0;; ++index) {
    const StackSlot bottom = register_in(cursor, UNW_REG_SP);
    const auto* address = static_cast<const void*>(register_in(cursor, UNW_REG_IP));
    if (!is_on_own_stack(bottom - 1) || address != addresses[index] || bottom[-1] != address) return {};
    checks.push_back({bottom - 1, addresses[index]});
    if (index + 1 == addresses.size()) return checks;

    const StackSlot pointer = register_in(cursor, UNW_X86_64_RBP);
    const StackSlot saved = where_frame_pointer_is_saved(cursor);
    if (unw_step(&cursor) <= 0) return {};
    const StackSlot top = register_in(cursor, UNW_REG_SP);
    if (top <= bottom || !is_on_own_stack(top - 1)) return {};
    if (pointer < bottom || pointer + 2 > top) continue;
    if (saved < frame || saved >= bottom) return {};
    checks.push_back({saved, *saved});

    // GCC puts a copy of the return address where a plain frame has the real one.
    const bool realigned = pointer + 2 < top && pointer[1] == addresses[index + 1];
    if (!realigned) continue;
    const size_t before = checks.size();
    for (StackSlot slot = std::max(bottom, pointer - most_saved_registers); slot < pointer; ++slot) {
      if (static_cast<StackSlot>(*slot) == top) checks.push_back({slot, *slot});
    }
    if (checks.size() == before) return {};
  }
}

void Unwinder::insert(StackSlot frame, std::span<void* const> walked, NativeStack stack) {
  std::vector<CachedStack>& bucket = cache_[bucket_of(frame)];
  if (!own_stack_) own_stack_ = stack_of_this_thread();
  if (bucket.size() == most_in_a_bucket || insertions_ == most_insertions || !is_on_own_stack(frame)) return;
  ++insertions_;
  if (std::vector<CheckedWord> checks = words_to_check(frame, walked); !checks.empty()) {
    bucket.push_back(
        {frame, std::move(checks), {stack.addresses.begin(), stack.addresses.end()}, stack.hash});
  }
}

}  // namespace culprit
