#include "base/assertion.h"

#include <filesystem>
#include <format>
#include <stdexcept>

namespace culprit {

void fail_assertion(std::string_view claim, std::source_location where) {
  throw std::logic_error(std::format("a bug in culprit, at {}:{}: it should hold that {}",
                                     std::filesystem::path(where.file_name()).filename().string(),
                                     where.line(), claim));
}

}  // namespace culprit
