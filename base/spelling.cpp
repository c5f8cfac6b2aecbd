#include "base/spelling.h"

#include <algorithm>
#include <cctype>
#include <format>
#include <numeric>
#include <vector>

#include "base/error.h"
#include "base/units.h"

namespace culprit {
namespace {

std::string normalised(std::string_view word) {
  std::string result = lowercase(trimmed(word));
  std::ranges::replace(result, '_', '-');
  return result;
}

size_t edit_distance(std::string_view typed, std::string_view valid) {
  const std::string from = normalised(typed);
  const std::string to = normalised(valid);
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column <= to.size(); ++column) {
      const size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view nearest(std::string_view wrong, std::span<const std::string_view> valid) {
  // No valid word is longer, and a megabyte against a thousand names would take a minute.
  wrong = wrong.substr(0, 64);
  return std::ranges::min(valid, {}, [&](std::string_view word) { return edit_distance(wrong, word); });
}

std::optional<std::string_view> misspelt(std::string_view wrong, std::span<const std::string_view> valid) {
  const std::string_view best = nearest(wrong, valid);
  if (edit_distance(wrong, best) > std::min<size_t>(2, best.size() / 2)) return std::nullopt;
  return best;
}

std::string suggest(std::string_view wrong, std::span<const std::string_view> valid) {
  if (const auto meant = misspelt(wrong, valid)) return std::format("did you mean '{}'?", *meant);
  std::string list;
  for (const std::string_view word : valid) {
    list += std::format("{}{}", list.empty() ? "use one of " : ", ", word);
  }
  return list;
}

size_t index_of(std::string_view word, std::span<const std::string_view> valid, std::string_view what) {
  const auto found = std::ranges::find(valid, normalised(word), normalised);
  if (found == valid.end()) {
    throw BadInput(std::format("'{}' is not {}; {}", trimmed(word), what, suggest(normalised(word), valid)));
  }
  return static_cast<size_t>(found - valid.begin());
}

}  // namespace culprit
