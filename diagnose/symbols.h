#pragma once

#include <map>

#include "capture_format/trace.h"
#include "diagnose/debug_info.h"

namespace culprit {

struct SourceFrame {
  SourceLine source;
  // The file's name, without its folder.
  std::string binary;
  uint64_t offset = 0;
  // A Java or Python frame.
  bool managed = false;
  // The binary is the system's, or part of a Python package.
  bool installed = false;

  // A Java or Python frame outside the installed packages.
  bool is_users_script() const;
  // "join.cu:131", or "libcudf.so+0x1a2b" where there are no line tables.
  std::string place() const;
  // "Join::probe join.cu:131".
  std::string text() const;
};

// Throws BadInput unless each is a folder.
void require_folders(const std::vector<std::filesystem::path>& folders);

// Turns recorded stacks into source lines. A file is believed only if it has the recorded build id.
class Symbolizer {
 public:
  // Searches the folders, whole, before the recorded paths.
  Symbolizer(const Trace& trace, std::vector<std::filesystem::path> folders);

  // The program's own frames, innermost first: CUDA's, its launch stubs' and libc's start-up are left out.
  // Java's or Python's follow the native ones.
  const std::vector<SourceFrame>& stack(const Operation& operation);
  // The innermost frame of a script, or else the innermost of all; null if there is none. Findings' ids
  // depend on it. What a report shows is in origin.h.
  const SourceFrame* caller(const Operation& operation);
  // Whether the pattern fits a frame's function, file or file:line.
  bool stack_matches(const Operation& operation, const std::string& glob);

  // The stack, with all that is known of its frames written into it.
  Stack named(StackId id);

 private:
  std::vector<SourceLine> lines_of(const Stack& stack, uint32_t index);
  std::vector<SourceFrame> resolve(StackId stack);
  const DebugInfo* debug_info(BinaryId id);
  void index_folders();

  const Trace& trace_;
  std::vector<std::filesystem::path> unindexed_;
  std::vector<std::pair<std::vector<uint8_t>, std::filesystem::path>> indexed_;
  std::map<BinaryId, std::optional<DebugInfo>> binaries_;
  std::map<Frame, std::vector<SourceLine>> lines_;
  std::map<std::pair<StackId, KernelId>, std::vector<SourceFrame>> stacks_;
};

}  // namespace culprit
