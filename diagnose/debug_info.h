#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "capture_format/definitions.h"

struct Dwfl;
struct Dwfl_Module;

namespace culprit {

// The symbols and line tables of one executable, library or separate debug file.
class DebugInfo {
 public:
  // Anything but an ELF file gives an empty build id and no lines.
  explicit DebugInfo(const std::filesystem::path& file);

  std::vector<uint8_t> build_id() const;
  bool has_lines() const;

  // Innermost first, with one entry for each function inlined there. Never empty.
  std::vector<SourceLine> lines_at(uint64_t offset) const;

 private:
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
  Dwfl_Module* module_ = nullptr;
};

}  // namespace culprit
