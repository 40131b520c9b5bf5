#include "cli/spec/setting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/text/strings.hpp"
#include "rung/detail/environment_variable.hpp"
#include "rung/detail/suggest_names.hpp"
#include "rung/error.hpp"

namespace rung::spec {
namespace {

/// NaN for anything but an integer or a real, so that it fails every bound.
double number_or_nan(const Item& item) {
  const bool is_number = item.kind == Value::Kind::Integer || item.kind == Value::Kind::Real;
  return is_number ? *item.scalar.number() : std::nan("");
}

}  // namespace

std::string Setting::says(const std::string& predicate) const {
  return is_flag ? fmt::format("{} {}", name, predicate)
                 : fmt::format("{}: {} {}", place.describe(), name, predicate);
}

void Setting::refuse(const std::string& predicate) const { throw InputError(says(predicate)); }

void Setting::must_be(const std::string& need) const {
  refuse(fmt::format("is {}; it must be {}", detail::brief(value.to_value()), need));
}

bool Setting::truth() const {
  if (value.kind != Value::Kind::Bool) {
    must_be("true or false");
  }
  return value.scalar.as<bool>();
}

std::int64_t Setting::integer(std::int64_t low, std::int64_t high) const {
  const double number = number_or_nan(value);
  const bool is_whole = value.kind == Value::Kind::Integer ||
                        (number == std::floor(number) && std::abs(number) < 9e18);
  if (!is_whole) {
    must_be("an integer");
  }
  const auto whole = value.scalar.as<std::int64_t>();
  if (whole < low || whole > high) {
    must_be(whole < low ? fmt::format("at least {}", low) : fmt::format("at most {}", high));
  }
  return whole;
}

double Setting::amount() const {
  const double number = number_or_nan(value);
  if (!(number >= 0 && number <= 1e12)) {
    must_be("a number from 0 to 1e12");
  }
  return number;
}

std::int64_t Setting::bytes() const {
  const double number = number_or_nan(value);
  if (!(number >= 0 && number <= 1e18)) {
    must_be("a number of bytes, such as 2e9");
  }
  return std::llround(number);
}

double Setting::seconds() const {
  const double number = number_or_nan(value);
  if (!(number > 0)) {
    must_be("a number of seconds above 0");
  }
  return number;
}

std::string Setting::spelling() const {
  // YAML reads an unquoted `{lr}` as a map.
  if (value.kind == Value::Kind::Map && value.entries.size() == 1 &&
      value.entries[0].value.kind == Value::Kind::Null) {
    return '{' + value.entries[0].key + '}';
  }
  if (value.kind == Value::Kind::Map || value.kind == Value::Kind::List) {
    must_be("text; put it in quotes if that is what it is");
  }
  if (value.kind == Value::Kind::Text) {
    return value.scalar.text();
  }
  return value.spelling.empty() ? to_string(value.scalar) : value.spelling;
}

std::string Setting::text() const {
  std::string written = spelling();
  if (written.empty() || written.find('\0') != std::string::npos) {
    refuse(written.empty() ? "is empty" : "holds a NUL character");
  }
  return written;
}

std::string Setting::one_of(const std::vector<std::string>& choices) const {
  std::string choice = text();
  if (std::ranges::find(choices, choice) == choices.end()) {
    refuse(fmt::format("is {}; {}", detail::brief(choice),
                       detail::suggest_names(choice, choices, "values")));
  }
  return choice;
}

std::filesystem::path Setting::path() const {
  std::string written = text();
  if (written != "~" && !written.starts_with("~/")) {
    return written;
  }
  const std::string home = detail::environment_variable("HOME");
  if (home.empty()) {
    refuse("begins with ~, but HOME is not set");
  }
  return home + written.substr(1);
}

std::filesystem::path Setting::located_path() const {
  std::filesystem::path given = path();
  std::error_code absent;
  if (is_flag || std::filesystem::exists(given, absent)) {
    return given;
  }
  const std::filesystem::path beside = std::filesystem::path(*place.source).parent_path() / given;
  return std::filesystem::exists(beside, absent) ? beside : given;
}

std::vector<Setting> Setting::items() const {
  if (value.kind != Value::Kind::List) {
    return {*this};
  }
  std::vector<Setting> all;
  all.reserve(value.items.size());
  for (const Item& item : value.items) {
    all.push_back({.name = is_flag ? name : fmt::format("{}[{}]", name, all.size()),
                   .place = item.place,
                   .value = item,
                   .is_flag = is_flag});
  }
  return all;
}

std::map<std::string, Setting> Setting::members() const {
  if (value.kind != Value::Kind::Map) {
    must_be(is_flag ? R"(a map, such as '{"key": 1}')" : "a map");
  }
  std::map<std::string, Setting> all;
  for (const Entry& entry : value.entries) {
    if (entry.value.kind != Value::Kind::Null) {
      all[entry.key] = {.name = name + (is_flag ? ": " : ".") + entry.key,
                        .place = entry.place,
                        .value = entry.value,
                        .is_flag = is_flag};
    }
  }
  return all;
}

std::map<std::string, Setting> Setting::members(const std::vector<std::string>& known) const {
  std::map<std::string, Setting> all = members();
  for (const auto& [key, member] : all) {
    if (std::ranges::find(known, key) == known.end()) {
      member.refuse("is unknown; " + detail::suggest_names(key, known, "keys"));
    }
  }
  return all;
}

const Setting* Settings::find(std::string_view key) const {
  const auto found = by_key.find(key);
  return found != by_key.end() ? &found->second : nullptr;
}

const Setting* Settings::active(std::string_view key) const {
  const Setting* found = find(key);
  const bool is_off = found != nullptr && found->value.kind == Value::Kind::Bool && !found->truth();
  return is_off ? nullptr : found;
}

Item scalar_item(Value scalar, const Place& place) {
  return {.kind = scalar.kind(), .place = place, .scalar = std::move(scalar)};
}

Item map_item(const Place& place) { return {.kind = Value::Kind::Map, .place = place}; }

}  // namespace rung::spec
