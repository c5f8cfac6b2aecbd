#pragma once

#include <sys/mman.h>

#include <cstddef>

// Running a function on another stack of the same thread. The shim uses this too, so it needs libc alone.

namespace culprit {

// Under the size of a huge page, so that only the pages in use take memory.
constexpr size_t spare_stack_size = size_t{1} << 20;

// Gives its lowest address, which is in a guard page; null if there is no memory.
inline std::byte* map_spare_stack() {
  void* lowest =
      mmap(nullptr, spare_stack_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (lowest == MAP_FAILED) return nullptr;
  mprotect(lowest, 1, PROT_NONE);
  return static_cast<std::byte*>(lowest);
}

// Unlike swapcontext, this leaves a frame through which unwinders get back to the first stack, and so to the
// program's frames.
[[gnu::naked, gnu::noinline]] inline void call_on_stack(const void* /*argument*/,
                                                        void (* /*function*/)(const void*),
                                                        std::byte* /*top*/) {
  asm(R"(
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rdx, %rsp
    call *%rsi
    leave
    .cfi_def_cfa %rsp, 8
    ret
  )");
}

template <class Action>
void run_on_stack(std::byte* lowest, const Action& action) {
  // Through a pointer that the compiler cannot follow: it would take the assembly to change no register.
  auto* volatile call = &call_on_stack;
  call(
      &action, [](const void* erased) { (*static_cast<const Action*>(erased))(); },
      lowest + spare_stack_size);
}

}  // namespace culprit
