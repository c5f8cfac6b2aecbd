#include "interpose/stacks.h"

#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <link.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

namespace culprit {
namespace {

constexpr int deepest_stack = 128;

struct Located {
  uintptr_t address = 0;
  bool found = false;
  uintptr_t load_bias = 0;
  std::string path;
  std::vector<uint8_t> build_id;
};

std::vector<uint8_t> build_id_in(const uint8_t* notes, size_t size, size_t alignment) {
  const auto padded = [&](size_t bytes) { return (bytes + alignment - 1) / alignment * alignment; };
  for (size_t offset = 0; offset + sizeof(ElfW(Nhdr)) <= size;) {
    ElfW(Nhdr) note;
    std::memcpy(&note, notes + offset, sizeof note);
    const size_t description = padded(offset + sizeof note + note.n_namesz);
    if (description + note.n_descsz > size) break;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
        std::memcmp(notes + offset + sizeof note, "GNU", 4) == 0) {
      return {notes + description, notes + description + note.n_descsz};
    }
    offset = padded(description + note.n_descsz);
  }
  return {};
}

// Read from memory, because the file may be gone already.
std::vector<uint8_t> build_id_of(const dl_phdr_info& binary) {
  for (const ElfW(Phdr) & segment : std::span(binary.dlpi_phdr, binary.dlpi_phnum)) {
    if (segment.p_type != PT_NOTE) continue;
    auto id = build_id_in(reinterpret_cast<const uint8_t*>(binary.dlpi_addr + segment.p_vaddr),
                          segment.p_memsz, segment.p_align == 8 ? 8 : 4);
    if (!id.empty()) return id;
  }
  return {};
}

int locate_in(dl_phdr_info* binary, size_t, void* frames) {
  for (Located& frame : *static_cast<std::vector<Located>*>(frames)) {
    const auto holds_frame = [&](const ElfW(Phdr) & segment) {
      return segment.p_type == PT_LOAD &&
             frame.address - binary->dlpi_addr - segment.p_vaddr < segment.p_memsz;
    };
    if (frame.found || std::ranges::none_of(std::span(binary->dlpi_phdr, binary->dlpi_phnum), holds_frame)) {
      continue;
    }
    frame = {frame.address, true, binary->dlpi_addr, binary->dlpi_name, build_id_of(*binary)};
  }
  return 0;
}

// The loader has no name for the executable, and keeps a library's name as it was given.
std::string absolute_path(const std::string& loader_name) {
  std::error_code ignored;
  if (loader_name.empty()) return std::filesystem::read_symlink("/proc/self/exe", ignored);
  return std::filesystem::absolute(loader_name, ignored);
}

}  // namespace

StackId Stacks::current() {
  std::array<void*, deepest_stack> buffer;
  const std::span addresses(buffer.data(),
                            static_cast<size_t>(std::max(0, unw_backtrace(buffer.data(), deepest_stack))));
  const Hash key = hash_of(std::as_bytes(addresses));
  {
    const std::shared_lock lock(mutex_);
    if (const auto known = stacks_.find(key); known != stacks_.end()) return known->second;
  }
  return define(key, addresses);
}

StackId Stacks::define(Hash key, std::span<void* const> addresses) {
  std::vector<Located> frames;
  for (void* address : addresses) frames.push_back({reinterpret_cast<uintptr_t>(address)});
  // Takes the loader's lock, so ours must not be held yet.
  dl_iterate_phdr(locate_in, &frames);

  const std::scoped_lock lock(mutex_);
  const auto [entry, added] = stacks_.try_emplace(key, static_cast<uint32_t>(stacks_.size() + 1));
  if (!added) return entry->second;
  Stack stack{entry->second};
  for (const Located& frame : frames) {
    BinaryId id;
    if (frame.found) {
      const auto [binary, first_use] =
          binaries_.try_emplace({frame.path, frame.build_id}, static_cast<uint32_t>(binaries_.size() + 1));
      id = binary->second;
      if (first_use) writer_.define(Binary{id, absolute_path(frame.path), frame.build_id});
    }
    stack.frames.push_back({id, frame.address - frame.load_bias});
  }
  writer_.define(stack);
  return stack.id;
}

NvtxId Stacks::nvtx_range(std::string_view text) {
  if (text.empty()) return {};
  const Hash key = hash_of(std::as_bytes(std::span(text)));
  const std::scoped_lock lock(mutex_);
  const auto [entry, added] = nvtx_ranges_.try_emplace(key, static_cast<uint32_t>(nvtx_ranges_.size() + 1));
  if (added) writer_.define(NvtxRange{entry->second, std::string(text)});
  return entry->second;
}

}  // namespace culprit
