#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace rung::detail {

/// The number that the whole text spells, as `std::from_chars` reads it. An integer may get a base.
template <class Number, class... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace rung::detail
