#include "base/typed_text.h"

#include <sys/stat.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "base/error.h"
#include "base/units.h"

namespace culprit {
namespace {

constexpr off_t largest_file = 1 << 20;

std::string_view without_comment(std::string_view line) {
  if (line.starts_with('#')) return {};
  return line.substr(0, std::min(line.find(" #"), line.find("\t#")));
}

}  // namespace

std::string read_small_file(const std::filesystem::path& path) {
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

std::vector<std::string_view> typed_lines(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  if (text.find('\0') != std::string_view::npos) throw BadInput("it is not text in UTF-8");
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(trimmed(without_comment(trimmed(text.substr(0, end)))));
    text.remove_prefix(end);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(1, text.size()));
  }
  return lines;
}

std::string_view unquoted(std::string_view value) {
  const bool quoted =
      value.size() >= 2 && (value.front() == '"' || value.front() == '\'') && value.back() == value.front();
  return quoted ? value.substr(1, value.size() - 2) : value;
}

}  // namespace culprit
