#pragma once

#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "rung/value.hpp"

namespace rung {

namespace detail {
class ReadObserver;
struct ConfigAccess;
}  // namespace detail

/// One trial's parameters: a map nested at most 64 deep. `/` in a key or a path means nesting,
/// so `{{"optimizer/lr", 0.1}}` and `{{"optimizer", {{"lr", 0.1}}}}` are the same config.
///
/// Copies are cheap, and any number of threads may read one.
class Config {
 public:
  Config() = default;
  Config(std::initializer_list<Field> fields);
  explicit Config(const Value& map);

  /// Converts as `Value::as` does. A missing path throws `InputError`, naming the nearest.
  template <class T>
  T get(std::string_view path) const {
    return at(path).as<T>(path);
  }

  /// As `get`, with `fallback` for a path that is missing or null.
  template <class T>
  T get_or(std::string_view path, T fallback) const {
    const Value* found = find(path);
    return found != nullptr && !found->is_null() ? found->as<T>(path) : std::move(fallback);
  }
  std::string get_or(std::string_view path, const char* fallback) const {
    return get_or<std::string>(path, fallback);
  }

  bool contains(std::string_view path) const { return find(path) != nullptr; }
  const Value& at(std::string_view path) const;
  const Value* find(std::string_view path) const;

  /// The whole map. It counts as reading every parameter, which printing does not.
  const Value& to_value() const;

  /// A copy with one value set.
  Config with(std::string_view path, Value value) const;

  friend bool operator==(const Config& left, const Config& right);

 private:
  friend struct detail::ConfigAccess;

  std::shared_ptr<const Value> root_;
  std::shared_ptr<detail::ReadObserver> observer_;
};

std::ostream& operator<<(std::ostream& out, const Config& config);

}  // namespace rung
