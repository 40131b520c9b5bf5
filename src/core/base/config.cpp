#include "rung/config.hpp"

#include <fmt/core.h>

#include <ostream>
#include <utility>

#include "core/base/config_access.hpp"
#include "core/base/paths.hpp"
#include "core/base/refusals.hpp"
#include "core/text/strings.hpp"
#include "rung/error.hpp"

namespace rung {

const Value& detail::ConfigAccess::peek(const Config& config) {
  static const Value empty = Value::map();
  return config.root_ ? *config.root_ : empty;
}

Value detail::nest_keys(const Value& value) {
  if (value.kind() == Value::Kind::List) {
    Value::List items;
    for (const Value& item : value.items()) {
      items.push_back(nest_keys(item));
    }
    return Value::list(std::move(items));
  }
  if (value.kind() != Value::Kind::Map) {
    return value;
  }
  // Keys are sorted, so `a` is in place before `a/b` joins it.
  Value nested = Value::map();
  for (const Field& field : value.fields()) {
    if (nested.find(field.key) != nullptr) {
      throw InputError(fmt::format("the key '{}' is given twice", field.key));
    }
    nested.set(field.key, nest_keys(field.value));
  }
  return nested;
}

Config::Config(std::initializer_list<Field> fields) : Config(Value(fields)) {}

Config::Config(const Value& map) {
  map.fields("a config");
  detail::check_depth(map, "the config");
  root_ = std::make_shared<const Value>(detail::nest_keys(map));
  detail::check_depth(*root_, "the config");
}

const Value* Config::find(std::string_view path) const {
  if (observer_) {
    observer_->on_read(path);
  }
  return detail::ConfigAccess::peek(*this).find(path);
}

const Value& Config::at(std::string_view path) const {
  const Value* found = find(path);
  if (found == nullptr) {
    const auto known = detail::leaf_paths(detail::ConfigAccess::peek(*this));
    throw detail::unknown_key("the config has no " + detail::in_quotes(path), path, known,
                              "parameters");
  }
  return *found;
}

const Value& Config::to_value() const {
  if (observer_) {
    observer_->on_read({});
  }
  return detail::ConfigAccess::peek(*this);
}

Config Config::with(std::string_view path, Value value) const {
  Value changed = detail::ConfigAccess::peek(*this);
  changed.set(path, std::move(value));
  return detail::ConfigAccess::observed(Config(changed), observer_);
}

bool operator==(const Config& left, const Config& right) {
  return detail::ConfigAccess::peek(left) == detail::ConfigAccess::peek(right);
}

std::ostream& operator<<(std::ostream& out, const Config& config) {
  return out << detail::ConfigAccess::peek(config);
}

}  // namespace rung
