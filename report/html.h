#pragma once

#include <format>
#include <string>

namespace culprit {

// Markup. Text becomes part of it only through `html`, which escapes it.
struct Html {
  std::string markup;

  Html& operator+=(const Html& more) {
    markup += more.markup;
    return *this;
  }
};

// Safe between tags, and in a quoted attribute.
std::string escaped_for_html(std::string_view text);

// Puts each value in place of a {}, as text unless it is Html.
template <size_t length, class... Values>
Html html(const char (&form)[length], const Values&... values) {
  [[maybe_unused]] const auto markup_of = []<class Value>(const Value& value) {
    if constexpr (std::is_same_v<Value, Html>) {
      return value.markup;
    } else {
      return escaped_for_html(std::format("{}", value));
    }
  };
  return [&](const auto&... parts) {
    return Html{std::vformat(form, std::make_format_args(parts...))};
  }(markup_of(values)...);
}

// Text in which what stands between backquotes is set as code.
Html html_prose(std::string_view text);

// A whole file, which has no script and loads nothing.
std::string html_page(std::string_view title, const Html& body);

}  // namespace culprit
