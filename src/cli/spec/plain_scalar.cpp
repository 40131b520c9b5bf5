#include "cli/spec/plain_scalar.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <utility>

#include "core/text/numbers.hpp"
#include "core/text/strings.hpp"

namespace rung::spec {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool has_only(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

std::string_view without_sign(std::string_view text) {
  return text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
}

int base_of(std::string_view digits) {
  if (digits.starts_with("0x")) {
    return 16;
  }
  if (digits.starts_with("0o")) {
    return 8;
  }
  return digits.starts_with("0b") ? 2 : 10;
}

/// Nothing for text.
std::optional<Value> typed_value(std::string_view word) {
  if (is_one_of(word, {"", "~", "null", "Null", "NULL", "None"})) {
    return Value();
  }
  if (is_one_of(word, {"true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON"})) {
    return true;
  }
  if (is_one_of(word, {"false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF"})) {
    return false;
  }
  if (is_one_of(word, {".nan", ".NaN", ".NAN", "NaN"})) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  if (is_one_of(without_sign(word), {".inf", ".Inf", ".INF", "Infinity"})) {
    return std::numeric_limits<double>::infinity() * (word.starts_with('-') ? -1 : 1);
  }
  return number_from(word);
}

/// False for `2024_01_31`, which is more likely a name than a number.
bool has_groups_of_three(std::string_view digits) {
  for (std::size_t i = 0; i < digits.size(); ++i) {
    if ((digits[i] == '_') != ((digits.size() - i) % 4 == 0)) {
      return false;
    }
  }
  return true;
}

bool is_odd_integer(std::string_view spelling) {
  const std::string_view digits = without_sign(spelling);
  return has_only(digits, "0123456789_") && digits.size() > 1 &&
         (digits[0] == '0' ||
          (digits.find('_') != std::string_view::npos && !has_groups_of_three(digits)));
}

/// What to do about text that looks like something else.
std::string_view advice_on_text(std::string_view text) {
  const std::string_view rest = without_sign(text);
  if (is_one_of(rest, {"inf", "Inf", "nan"})) {
    return "for the number, write .inf or .nan";
  }
  const bool is_numeric =
      has_only(rest, "0123456789.e-,; ") && rest.find_first_of(decimal_digits) == 0;
  if (is_numeric && rest.find_first_of(",; ") != std::string_view::npos) {
    return "a number has no commas or spaces, and a list is written [1, 2]";
  }
  if (is_numeric && rest.find('e') == rest.rfind('e') && rest.find('e') != std::string_view::npos) {
    return "it is not a number that a double can hold";
  }
  if (text.starts_with("\u2212") || text.starts_with("\u2013")) {
    return "a minus sign must be the plain '-'";
  }
  if (text.starts_with("\u201C") || text.starts_with("\u2018")) {
    return "only straight quotes are taken off";
  }
  if (text.starts_with("\u00A0") || text.ends_with("\u00A0")) {
    return "it has a no-break space at one end";
  }
  if (text.starts_with('(') && text.ends_with(')') && has_only(text, "0123456789(),.-e ")) {
    return "a list needs square brackets";
  }
  if (text.starts_with("search/grid(") || (text.starts_with("tune.") && text.ends_with(')'))) {
    return "to search, write a map such as {grid_search: [1, 2]} or {uniform: [0, 1]}";
  }
  return {};
}

}  // namespace

std::optional<Value> number_from(std::string_view spelling) {
  const std::string_view rest = without_sign(spelling);
  if (rest.find_first_of(decimal_digits) != (rest.starts_with('.') ? 1 : 0)) {
    return std::nullopt;
  }
  const int base = base_of(rest);
  std::string digits(rest.substr(base == 10 ? 0 : 2));
  std::erase(digits, '_');
  if (digits.starts_with('-')) {
    return std::nullopt;
  }
  if (spelling.starts_with('-')) {
    digits.insert(0, 1, '-');
  }
  if (const auto integer = detail::parse_number<std::int64_t>(digits, base)) {
    return Value(*integer);
  }
  const auto real = base == 10 ? detail::parse_number<double>(digits) : std::nullopt;
  return real ? std::optional(Value(*real)) : std::nullopt;
}

Item plain_scalar(std::string spelling, Place place) {
  std::string_view word = spelling;
  // Left over from a Python dictionary: `explore: True,`.
  if (word.size() > 1 && word.ends_with(',')) {
    word.remove_suffix(1);
  }
  Value value = typed_value(word).value_or(spelling);
  return {.kind = value.kind(),
          .place = std::move(place),
          .scalar = std::move(value),
          .spelling = std::move(spelling),
          .is_plain = true};
}

std::optional<std::string> doubt_about(const Item& scalar) {
  const std::string& spelling = scalar.spelling;
  const auto read_as = [&](std::string_view advice) {
    return fmt::format("{} is read as {}; {}", detail::cut(spelling, 120),
                       scalar.kind == Value::Kind::Text ? "text" : to_string(scalar.scalar),
                       advice);
  };
  if (scalar.kind == Value::Kind::Real && spelling.size() > 18 &&
      has_only(without_sign(spelling), "0123456789_")) {
    return read_as("an integer has 64 bits, so put it in quotes to keep every digit");
  }
  if (!scalar.is_plain) {
    return std::nullopt;
  }
  if (scalar.kind == Value::Kind::Text) {
    const std::string_view advice = advice_on_text(spelling);
    return advice.empty() ? std::nullopt : std::optional(read_as(advice));
  }
  if (spelling.ends_with(',')) {
    return read_as("remove the comma");
  }
  const bool is_odd_boolean = scalar.kind == Value::Kind::Bool && spelling.size() < 4;
  if (is_odd_boolean || spelling == "None" || is_odd_integer(spelling)) {
    return read_as("write that, or put it in quotes if it is text");
  }
  return std::nullopt;
}

}  // namespace rung::spec
