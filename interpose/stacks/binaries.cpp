#include "interpose/stacks/binaries.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "diagnose/names.h"

namespace culprit {
namespace {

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

template <auto Counter>
uint64_t loader_count() {
  uint64_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* binary, size_t, void* result) {
        *static_cast<uint64_t*>(result) = binary->*Counter;
        return 1;
      },
      &count);
  return count;
}

// Empty for memory that is no file's.
std::string file_mapped_at(uintptr_t address) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    uintptr_t begin = 0;
    uintptr_t end = 0;
    char dash = 0;
    std::istringstream(line) >> std::hex >> begin >> dash >> end;
    const size_t path = line.find('/');
    if (begin <= address && address < end && path != std::string::npos)
      return line.substr(path, line.rfind(" (deleted)") - path);
  }
  return "";
}

}  // namespace

std::vector<Located> locate(std::span<void* const> addresses) {
  std::vector<Located> frames;
  for (void* address : addresses) frames.push_back({reinterpret_cast<uintptr_t>(address)});
  dl_iterate_phdr(locate_in, &frames);
  return frames;
}

uint64_t count_loads() { return loader_count<&dl_phdr_info::dlpi_adds>(); }

uint64_t count_unloads() { return loader_count<&dl_phdr_info::dlpi_subs>(); }

std::string absolute_path(const Located& frame) {
  std::error_code ignored;
  if (frame.name.empty()) return std::filesystem::read_symlink("/proc/self/exe", ignored);
  if (frame.name.starts_with('/')) return frame.name;
  // The program may have changed its directory since the load.
  if (std::string path = file_mapped_at(frame.address); !path.empty()) return path;
  return std::filesystem::absolute(frame.name, ignored);
}

bool is_temporary(const std::string& loader_name) {
  if (loader_name.empty()) return false;
  const char* folder = std::getenv("TMPDIR");
  return loader_name.find("/tmp/") != std::string::npos ||
         (folder != nullptr && *folder != '\0' && loader_name.starts_with(folder)) ||
         access(loader_name.c_str(), F_OK) != 0;
}

std::string exported_function_at(uintptr_t return_address) {
  Dl_info symbol{};
  const bool found =
      dladdr(reinterpret_cast<void*>(return_address - 1), &symbol) != 0 && symbol.dli_sname != nullptr;
  return found ? without_signature(demangle(symbol.dli_sname)) : "";
}

}  // namespace culprit
