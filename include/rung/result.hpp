#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rung/detail/field_list.hpp"
#include "rung/detail/stamp.hpp"
#include "rung/value.hpp"

namespace rung {

namespace detail {
struct ResultAccess;
}

/// What a trial reports after one step: `{{"loss", 0.3}, {"eval", {{"accuracy", 0.9}}}}`.
///
/// Nested maps are flattened, so the second key above is `eval/accuracy`. A result that comes
/// back from rung also has the automatic fields, such as `training_iteration` and `time_total_s`.
class Result {
 public:
  Result() = default;
  Result(std::initializer_list<Field> fields);
  explicit Result(const Value& map);

  /// Adds a field, or replaces it.
  Result& set(std::string key, Value value);

  /// Converts as `Value::as` does. A missing key throws `InputError`, naming the nearest.
  template <class T>
  T get(std::string_view key) const {
    return at(key).as<T>(key);
  }

  /// The field as a number, NaN included; nothing if it is missing or not a number.
  std::optional<double> number(std::string_view key) const;
  std::optional<Value> find(std::string_view key) const;
  Value at(std::string_view key) const;
  bool contains(std::string_view key) const { return find(key).has_value(); }
  bool empty() const { return reported_.empty() && !stamp_; }

  /// The trial's own fields, in the order given.
  const std::vector<Field>& reported() const { return reported_.all(); }
  /// Visits the trial's own fields, then the automatic ones.
  void for_each(const std::function<void(std::string_view key, const Value& value)>& visit) const;
  /// All fields as a nested map. Beside a plain `loss`, `loss/train` stays one key.
  Value to_value() const;

  /// rung's own count of the trial's results, from 1. Unlike `training_iteration`, a trial cannot
  /// set it. Zero before the result is reported.
  std::int64_t step() const { return stamp_ ? stamp_->step : 0; }
  /// Which start of the trial made this result, from 1.
  int attempt() const { return stamp_ ? stamp_->attempt : 0; }

 private:
  friend struct detail::ResultAccess;

  detail::FieldList reported_;
  std::optional<detail::Stamp> stamp_;
};

std::ostream& operator<<(std::ostream& out, const Result& result);

}  // namespace rung
