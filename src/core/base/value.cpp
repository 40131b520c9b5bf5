#include "rung/value.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ostream>

#include "core/base/paths.hpp"
#include "core/text/json_text.hpp"
#include "core/text/strings.hpp"
#include "rung/error.hpp"

namespace rung {
namespace {

[[noreturn]] void refuse(std::string_view name, const Value& value, const std::string& need) {
  // A name with a space is a phrase, such as "the value", and not a path.
  const bool is_path = name.find(' ') == std::string_view::npos;
  throw InputError(
      ErrorDetails{.kind = ErrorKind::BadValue,
                   .key = std::string(is_path ? name : ""),
                   .value = value,
                   .message = fmt::format("{} is {}, not {}", name, detail::brief(value), need)});
}

template <class Map>
auto lower_bound(Map& fields, std::string_view key) {
  return std::ranges::lower_bound(fields, key, std::less<>(), &Field::key);
}

/// The real as an integer, if it is exactly one.
std::optional<std::int64_t> whole(double real) {
  constexpr double limit = 0x1p63;
  const bool is_whole = real >= -limit && real < limit && real == std::trunc(real);
  return is_whole ? std::optional(static_cast<std::int64_t>(real)) : std::nullopt;
}

}  // namespace

Value Value::from_bool(bool flag) {
  Value value;
  value.data_ = flag;
  return value;
}

Value Value::from_signed(std::int64_t number) {
  Value value;
  value.data_ = number;
  return value;
}

Value Value::from_real(double number) {
  Value value;
  value.data_ = number;
  return value;
}

Value Value::from_unsigned(std::uint64_t number) {
  if (!std::in_range<std::int64_t>(number)) {
    throw InputError(fmt::format("the integer {} is above 2^63 - 1; store it as text", number));
  }
  return from_signed(static_cast<std::int64_t>(number));
}

Value::Value(std::nullptr_t) {}
Value::Value(const char* text) : Value(text != nullptr ? Value(std::string(text)) : Value()) {}
Value::Value(std::string_view text) : data_(std::string(text)) {}
Value::Value(std::string text) : data_(std::move(text)) {}
Value::Value(std::initializer_list<Field> fields) : Value(map(fields)) {}

Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value::~Value() = default;

// `other` may be a part of this value, as in `value = *value.find("a")`, so it is taken out first.
Value& Value::operator=(const Value& other) { return *this = Value(other); }

Value& Value::operator=(Value&& other) noexcept {
  Value taken(std::move(other));
  data_ = std::move(taken.data_);
  return *this;
}

Value Value::list(List items) {
  Value value;
  value.data_ = std::move(items);
  return value;
}

Value Value::map() { return map(Map()); }

Value Value::map(Map fields) {
  if (!std::ranges::is_sorted(fields, {}, &Field::key)) {
    std::ranges::sort(fields, {}, &Field::key);
  }
  if (const auto twin = std::ranges::adjacent_find(fields, {}, &Field::key); twin != fields.end()) {
    throw InputError(fmt::format("the key '{}' is given twice", twin->key));
  }
  Value value;
  value.data_ = std::move(fields);
  return value;
}

std::optional<double> Value::number() const {
  switch (kind()) {
    case Kind::Real: return std::get<double>(data_);
    case Kind::Integer: return static_cast<double>(std::get<std::int64_t>(data_));
    case Kind::Bool: return std::get<bool>(data_) ? 1 : 0;
    default: return std::nullopt;
  }
}

const std::string& Value::text(std::string_view name) const {
  if (kind() != Kind::Text) {
    refuse(name, *this, "text");
  }
  return std::get<std::string>(data_);
}

const Value::List& Value::items(std::string_view name) const {
  if (kind() != Kind::List) {
    refuse(name, *this, "a list");
  }
  return std::get<List>(data_);
}

const Value::Map& Value::fields(std::string_view name) const {
  if (kind() != Kind::Map) {
    refuse(name, *this, "a map");
  }
  return std::get<Map>(data_);
}

bool Value::as_bool(std::string_view name) const {
  if (kind() != Kind::Bool) {
    refuse(name, *this, "true or false");
  }
  return std::get<bool>(data_);
}

std::int64_t Value::as_integer(std::string_view name, std::int64_t low, std::uint64_t high) const {
  std::optional<std::int64_t> integer;
  if (kind() == Kind::Integer) {
    integer = std::get<std::int64_t>(data_);
  } else if (kind() == Kind::Real) {
    integer = whole(std::get<double>(data_));
  }
  if (!integer) {
    refuse(name, *this, "an integer");
  }
  if (*integer < low || std::cmp_greater(*integer, high)) {
    refuse(name, *this, fmt::format("an integer from {} to {}", low, high));
  }
  return *integer;
}

double Value::as_real(std::string_view name, long double largest) const {
  if (kind() == Kind::Integer) {
    const std::int64_t integer = std::get<std::int64_t>(data_);
    if (whole(static_cast<double>(integer)) != integer) {
      refuse(name, *this, "an integer that a double can hold exactly");
    }
    return static_cast<double>(integer);
  }
  if (kind() != Kind::Real) {
    refuse(name, *this, "a number");
  }
  const double real = std::get<double>(data_);
  if (std::isfinite(real) && std::abs(real) > largest) {
    refuse(name, *this, "a number within the range of a float");
  }
  return real;
}

const Value* Value::find(std::string_view path) const {
  const auto [head, rest] = detail::split_path(path);
  const Value* child = nullptr;
  if (const Map* fields = std::get_if<Map>(&data_)) {
    const auto field = lower_bound(*fields, head);
    if (field != fields->end() && field->key == head) {
      child = &field->value;
    }
  } else if (const List* items = std::get_if<List>(&data_)) {
    const std::size_t position = detail::list_position(head).value_or(items->size());
    child = position < items->size() ? &(*items)[position] : nullptr;
  }
  return child == nullptr || rest.empty() ? child : child->find(rest);
}

void Value::set(std::string_view path, Value value) {
  Value* place = this;
  std::string_view rest = path;
  int depth = 0;
  do {
    const auto [head, tail] = detail::split_path(rest);
    if (++depth > detail::max_depth) {
      throw InputError(fmt::format("the path {} is nested too deeply", detail::brief(path)));
    }
    if (place->is_null()) {
      place->data_ = Map();
    }
    List* items = std::get_if<List>(&place->data_);
    if (Map* fields = std::get_if<Map>(&place->data_)) {
      auto field = lower_bound(*fields, head);
      if (field == fields->end() || field->key != head) {
        field = fields->emplace(field, std::string(head), Value());
      }
      place = &field->value;
    } else if (const std::size_t position = detail::list_position(head).value_or(SIZE_MAX);
               items != nullptr && position < items->size()) {
      place = &(*items)[position];
    } else {
      throw InputError(fmt::format("cannot set '{}': {} has no place for '{}'", path,
                                   detail::brief(*place), head));
    }
    rest = tail;
  } while (!rest.empty());
  *place = std::move(value);
}

void Value::erase(std::string_view path) {
  const auto [head, rest] = detail::split_path(path);
  if (Map* fields = std::get_if<Map>(&data_)) {
    const auto field = lower_bound(*fields, head);
    if (field == fields->end() || field->key != head) {
      return;
    }
    if (rest.empty()) {
      fields->erase(field);
    } else {
      field->value.erase(rest);
    }
  } else if (List* items = std::get_if<List>(&data_)) {
    const std::size_t position = detail::list_position(head).value_or(items->size());
    if (position < items->size() && !rest.empty()) {
      (*items)[position].erase(rest);
    }
  }
}

bool operator==(const Value& left, const Value& right) {
  const double* left_real = std::get_if<double>(&left.data_);
  const double* right_real = std::get_if<double>(&right.data_);
  if (left_real != nullptr && right_real != nullptr) {
    return *left_real == *right_real || (std::isnan(*left_real) && std::isnan(*right_real));
  }
  if (left_real != nullptr && right.kind() == Value::Kind::Integer) {
    return whole(*left_real) == std::get<std::int64_t>(right.data_);
  }
  if (right_real != nullptr && left.kind() == Value::Kind::Integer) {
    return whole(*right_real) == std::get<std::int64_t>(left.data_);
  }
  return left.data_ == right.data_;
}

std::string to_string(const Value& value) {
  std::string text;
  detail::append_json(text, value);
  return text;
}

std::ostream& operator<<(std::ostream& out, const Value& value) { return out << to_string(value); }

}  // namespace rung
