#include "interpose/host/memory.h"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <system_error>

#include "capture_format/file/layout.h"

namespace culprit {
namespace {

template <class Consume>
bool read_in_pieces(const Region& region, const Consume& consume) {
  const pid_t self = getpid();
  std::vector<std::byte> piece(std::min<uint64_t>(region.width, 256 << 10));
  for (uint64_t row = 0; row < region.height; ++row) {
    for (uint64_t offset = 0; offset < region.width; offset += piece.size()) {
      const size_t size = std::min<uint64_t>(piece.size(), region.width - offset);
      const iovec to{piece.data(), size};
      const iovec from{reinterpret_cast<void*>((region.row(row).begin + offset).value), size};
      const ssize_t read = process_vm_readv(self, &to, 1, &from, 1, 0);
      // A sandbox that forbids the call must not make every buffer look freed.
      if (read < 0 && errno != EFAULT) {
        throw std::system_error(errno, std::generic_category(), "process_vm_readv");
      }
      if (read != static_cast<ssize_t>(size)) return false;
      consume(Bytes(piece.data(), size));
    }
  }
  return true;
}

bool holds_a_trace(Address address) {
  const auto start =
      read_if_mapped({.address = address, .space = Space::pageable, .width = file_magic.size()});
  return start && std::ranges::equal(*start, std::as_bytes(std::span(file_magic)));
}

}  // namespace

Bytes rows_in_place(const Region& region, std::vector<std::byte>& scratch) {
  const auto at = [](Address address) { return reinterpret_cast<const std::byte*>(address.value); };
  if (!region.has_padding()) return {at(region.address), region.bytes()};
  scratch.clear();
  for (uint64_t row = 0; row < region.height; ++row) {
    scratch.insert(scratch.end(), at(region.row(row).begin), at(region.row(row).end()));
  }
  return scratch;
}

std::optional<Hash> hash_if_mapped(const Region& region) {
  Hasher hasher;
  if (!read_in_pieces(region, [&](Bytes piece) { hasher.add(piece); })) return std::nullopt;
  return hasher.result();
}

std::optional<std::vector<std::byte>> read_if_mapped(const Region& region) {
  std::vector<std::byte> rows;
  rows.reserve(region.bytes());
  if (!read_in_pieces(region, [&](Bytes piece) { rows.insert(rows.end(), piece.begin(), piece.end()); })) {
    return std::nullopt;
  }
  return rows;
}

HostMemory describe_host_memory() {
  HostMemory memory;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    uint64_t begin = 0;
    uint64_t end = 0;
    char dash = 0;
    std::string permissions;
    std::string skipped;
    std::string name;
    std::istringstream(line) >> std::hex >> begin >> dash >> end >> permissions >> skipped >> skipped >>
        skipped >> name;
    // The driver's own mappings, and the kernel's page at the top, are not the program's memory.
    if (!permissions.starts_with('r') || name.starts_with("/dev/") || name == "[vsyscall]") continue;
    // Nor is the trace, whose mapping is so large that a wild index would often land in it.
    if (permissions == "rw-s" && holds_a_trace(Address{begin})) continue;
    const auto use = name.starts_with('/') ? HostRange::Use::binary
                     : name == "[stack]"   ? HostRange::Use::stack
                                           : HostRange::Use::heap;
    memory.ranges.push_back({{Address{begin}, end - begin}, use});
  }
  return memory;
}

}  // namespace culprit
