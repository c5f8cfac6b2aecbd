// Frameworks call CUDA with the GIL released, and taking it back could deadlock. A thread's own frames cannot
// change while it is in native code, so they are read in place, through functions that only read.

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "base/search.h"
#include "interpose/stacks/managed.h"

namespace culprit {
namespace {

// Offsets into CPython's structs on x86-64.
struct Layout {
  std::string_view version;
  // From the thread's state to its innermost frame, in two steps if there is a second.
  size_t thread_frame;
  std::optional<size_t> c_frame;
  size_t frame_previous;
  size_t frame_code;
  // A pointer to an instruction; but its index, in units of this many bytes, where that is not zero.
  size_t frame_instruction;
  int instruction_unit;
  // Frames with an owner from 3 up belong to the interpreter itself.
  std::optional<size_t> frame_owner;
  size_t code_file;
  size_t code_name;
  size_t code_instructions;
};

// clang-format off
constexpr auto layouts = std::to_array<Layout>({
    {"3.9.",  24, {}, 24, 32, 104, 1, {}, 104, 112, 0},
    {"3.10.", 24, {}, 24, 32, 96,  2, {}, 104, 112, 0},
    {"3.11.", 56, 8,  48, 32, 56,  0, 69, 112, 128, 184},
    {"3.12.", 56, 0,  8,  0,  56,  0, 70, 112, 128, 192},
    {"3.13.", 72, {}, 8,  0,  56,  0, 70, 112, 128, 200},
    {"3.14.", 72, {}, 8,  0,  56,  0, 74, 112, 128, 208},
    {"3.15.", 72, {}, 8,  0,  56,  0, 74, 112, 128, 208},
});
// clang-format on
constexpr size_t object_type = 8;
constexpr uint8_t first_interpreter_owner = 3;

template <class Value = std::byte*>
Value field(const std::byte* object, size_t offset) {
  Value value;
  std::memcpy(static_cast<void*>(&value), object + offset, sizeof(Value));
  return value;
}

template <class Function>
Function* find(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

class Python : public ManagedRuntime {
 public:
  explicit Python(const Layout& layout) : layout_(layout) {}

  // Finalising frees the frames of daemon threads.
  bool knows_this_thread() const override { return is_initialized_() != 0 && this_thread_() != nullptr; }

  size_t walk(std::span<ManagedFrame> frames) override {
    const std::byte* thread = this_thread_();
    const std::byte* frame = thread != nullptr ? field(thread, layout_.thread_frame) : nullptr;
    if (frame != nullptr && layout_.c_frame) frame = field(frame, *layout_.c_frame);
    size_t count = 0;
    for (; frame != nullptr && count < frames.size(); frame = field(frame, layout_.frame_previous)) {
      if (layout_.frame_owner && field<uint8_t>(frame, *layout_.frame_owner) >= first_interpreter_owner)
        continue;
      // From 3.14 on, the low bits are a tag.
      auto* code = reinterpret_cast<std::byte*>(field<uintptr_t>(frame, layout_.frame_code) & ~uintptr_t{7});
      if (code == nullptr || field(code, object_type) != code_type_) break;
      const auto offset = static_cast<uint32_t>(
          layout_.instruction_unit != 0
              ? ptrdiff_t{field<int>(frame, layout_.frame_instruction)} * layout_.instruction_unit
              : field(frame, layout_.frame_instruction) - (code + layout_.code_instructions));
      // Generated code comes and goes at one address, so the position also tells its name and file apart.
      const uint64_t identity =
          field<uint64_t>(code, layout_.code_name) * 31 + field<uint64_t>(code, layout_.code_file);
      frames[count++] = {code, static_cast<int64_t>(identity << 32 | offset)};
    }
    return count;
  }

  SourceLine describe(ManagedFrame frame) override {
    const auto* code = static_cast<const std::byte*>(frame.function);
    return {text(field(code, layout_.code_name)), text(field(code, layout_.code_file)),
            std::max(0, line_at_(code, static_cast<int>(frame.position)))};
  }

  bool generates_code() const override { return false; }

 private:
  // Asking for UTF-8 could allocate.
  std::string text(const std::byte* string) const {
    std::u32string letters(static_cast<size_t>(std::max<ssize_t>(0, length_(string))), 0);
    for (ssize_t index = 0; char32_t& letter : letters) {
      letter = letter_at_(string, index++);
      // Python keeps the bytes of a path that is not UTF-8 as surrogates.
      if (letter >= 0xd800 && letter <= 0xdfff) letter = U'?';
    }
    return std::filesystem::path(letters).string();
  }

  const Layout& layout_;
  int (*is_initialized_)() = find<int()>("Py_IsInitialized");
  std::byte* (*this_thread_)() = find<std::byte*()>("PyGILState_GetThisThreadState");
  int (*line_at_)(const void*, int) = find<int(const void*, int)>("PyCode_Addr2Line");
  ssize_t (*length_)(const void*) = find<ssize_t(const void*)>("PyUnicode_GetLength");
  char32_t (*letter_at_)(const void*, ssize_t) = find<char32_t(const void*, ssize_t)>("PyUnicode_ReadChar");
  const void* code_type_ = dlsym(RTLD_DEFAULT, "PyCode_Type");
};

}  // namespace

std::unique_ptr<ManagedRuntime> find_python() {
  auto* get_version = find<const char*()>("Py_GetVersion");
  // Free-threaded and debug builds lay their objects out otherwise.
  if (get_version == nullptr || find<void()>("_Py_DecRefShared") != nullptr ||
      find<void()>("_Py_NegativeRefcount") != nullptr) {
    return nullptr;
  }
  const std::string_view version = get_version();
  const auto* layout =
      first_where(layouts, [&](const Layout& known) { return version.starts_with(known.version); });
  return layout == nullptr ? nullptr : std::make_unique<Python>(*layout);
}

}  // namespace culprit
