#include "faults/rule_file.h"

#include <sys/stat.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "capture_format/error.h"
#include "faults/injector_file.h"

namespace culprit {
namespace {

constexpr off_t largest_file = 1 << 20;

std::string read_text(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) throw BadInput(std::strerror(errno));
  if (!S_ISREG(status.st_mode)) throw BadInput("it is not a regular file");
  if (status.st_size > largest_file) throw BadInput("it is over 1 MiB");
  const std::ifstream file(path);
  if (!file) throw BadInput(std::strerror(errno));
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

}  // namespace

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
    const std::string text = read_text(path_);
    contents_ = format_ == RuleFormat::injector ? parse_injector_file(text) : RuleSet{parse_rules(text)};
  } catch (const BadInput& problem) {
    throw BadInput(std::format("cannot read {}: {}", path_.string(), problem.what()));
  }
}

}  // namespace culprit
