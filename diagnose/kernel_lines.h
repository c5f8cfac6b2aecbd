#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "capture_format/trace.h"

namespace culprit {

// The source lines of GPU instructions, from the line tables of a trace's cubins (-lineinfo or -G). For code
// inlined from the toolkit's headers, such as atomicAdd, the line is the program's own that called it.
class KernelLines {
 public:
  explicit KernelLines(const Trace& trace);
  ~KernelLines();

  // "join.cu:31", or "+0x1a0" where the line is unknown. The offset counts from the kernel's first
  // instruction.
  std::string place(KernelId kernel, uint64_t offset);

  // The line of an instruction in a function of the cubin, by its mangled name. Nothing if there are no line
  // tables, if the cubin is absent or damaged, or if the offset lies outside the function's section.
  std::optional<SourceLine> line(CodeId code, std::string_view function, uint64_t offset);

 private:
  class Table;

  const Trace& trace_;
  std::map<CodeId, std::unique_ptr<Table>> tables_;
};

// "join.cu:31", or "+0x1a0" if there is no line.
std::string instruction_place(const std::optional<SourceLine>& line, uint64_t offset);

}  // namespace culprit
