#pragma once

#include <filesystem>
#include <vector>

#include "faults/rule.h"

namespace culprit {

// What a file of rules holds.
struct RuleSet {
  std::vector<Rule> rules;
  std::optional<uint64_t> seed;
  bool reloads = true;
  // Each injection gets a line in the program's log.
  bool logs = false;
  // A line for each key that is ignored, but is nearly a known one.
  std::vector<std::string> misspellings;
};

enum class RuleFormat { culprit, injector };

class RuleFile {
 public:
  RuleFile(const std::filesystem::path& path, RuleFormat format);

  // Throws BadInput, naming the file and the key at fault, and then keeps the rules that it had.
  void read();
  const RuleSet& contents() const { return contents_; }
  // What it holds that is allowed, but may be a mistake. None until it has been read.
  std::vector<std::string> warnings() const;
  // Since the last attempt to read it.
  bool has_changed() const { return stamp() != read_at_; }
  const std::filesystem::path& path() const { return path_; }

 private:
  using Stamp = std::array<int64_t, 4>;
  Stamp stamp() const;

  std::filesystem::path path_;
  RuleFormat format_;
  Stamp read_at_{};
  RuleSet contents_;
  bool was_read_ = false;
};

}  // namespace culprit
