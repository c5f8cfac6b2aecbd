#include "faults/rule_file.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/error.h"
#include "base/typed_text.h"
#include "faults/injector_file.h"

namespace culprit {
// Absolute, because the program may change its directory before a reload.
RuleFile::RuleFile(const std::filesystem::path& path, RuleFormat format)
    : path_(std::filesystem::absolute(path)), format_(format) {}

RuleFile::Stamp RuleFile::stamp() const {
  struct stat status{};
  if (stat(path_.c_str(), &status) != 0) return {};
  return {static_cast<int64_t>(status.st_ino), status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

void RuleFile::read() {
  read_at_ = stamp();
  try {
    const std::string text = read_small_file(path_);
    contents_ = format_ == RuleFormat::injector ? parse_injector_file(text) : RuleSet{parse_rules(text)};
    was_read_ = true;
  } catch (const BadInput& problem) {
    throw BadInput(std::format("cannot read {}: {}", path_.string(), problem.what()));
  }
}

std::vector<std::string> RuleFile::warnings() const {
  std::vector<std::string> warnings = contents_.misspellings;
  if (was_read_ && std::ranges::none_of(contents_.rules, &Rule::can_fire))
    warnings.emplace_back("it holds no rule that can inject anything");
  return warnings;
}

}  // namespace culprit
