#include "base/printable.h"

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <cwctype>
#include <format>

namespace culprit {
namespace {

bool reorders_text(wchar_t letter) {
  return (letter >= 0x202a && letter <= 0x202e) || (letter >= 0x2066 && letter <= 0x2069);
}

}  // namespace

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; }))
    return std::string(text);
  // Where this locale is missing, only ASCII passes.
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = uselocale(utf8);
  std::string safe;
  while (!text.empty()) {
    wchar_t letter = 0;
    std::mbstate_t state{};
    size_t size = std::mbrtowc(&letter, text.data(), text.size(), &state);
    if (size != 0 && size <= text.size() && std::iswprint(static_cast<wint_t>(letter)) != 0 &&
        !reorders_text(letter)) {
      safe += text.substr(0, size);
    } else {
      safe += std::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
      size = 1;
    }
    text.remove_prefix(size);
  }
  uselocale(previous);
  return safe;
}

}  // namespace culprit
