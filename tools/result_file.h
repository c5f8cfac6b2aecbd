#pragma once

#include <filesystem>
#include <functional>
#include <ostream>

namespace culprit {

// Whether writing one of them would replace the other.
bool are_one_file(const std::filesystem::path& one, const std::filesystem::path& other);

// A file that a flag asks for. With an empty path there is none, and writing does nothing.
// It replaces only an empty file or an earlier result of the same flag, and only once it is whole.
class ResultFile {
 public:
  // Throws BadInput at once if it cannot be written, so that no long search is wasted.
  ResultFile(std::string_view flag, std::filesystem::path path);

  explicit operator bool() const { return !path_.empty(); }
  void write(const std::function<void(std::ostream&)>& produce) const;

 private:
  void require_nothing_to_lose() const;
  [[noreturn]] void cannot_write(std::string_view reason) const;

  std::string_view flag_;
  std::filesystem::path path_;
};

}  // namespace culprit
