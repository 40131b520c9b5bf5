#include "cli/spec/document.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "rung/error.hpp"

namespace rung::spec {

std::string Place::describe() const {
  const std::string name = source ? *source : "the input";
  return line > 0 ? fmt::format("{}:{}", name, line) : name;
}

void refuse(const Place& place, const std::string& message) {
  throw InputError(place.describe() + ": " + message);
}

void add_notice(Notices& notices, const Place& place, const std::string& message) {
  constexpr std::size_t most_notices = 100;
  if (notices.size() <= most_notices) {
    notices.push_back(place.describe() + ": " +
                      (notices.size() < most_notices ? message : "further notices are left out"));
  }
}

const Item* Item::find(std::string_view key) const {
  const auto found = std::ranges::find(entries, key, &Entry::key);
  return found != entries.end() ? &found->value : nullptr;
}

Value Item::to_value() const {
  if (kind == Value::Kind::List) {
    Value::List list;
    for (const Item& item : items) {
      list.push_back(item.to_value());
    }
    return Value::list(std::move(list));
  }
  if (kind == Value::Kind::Map) {
    Value::Map map;
    for (const Entry& entry : entries) {
      map.emplace_back(entry.key, entry.value.to_value());
    }
    return Value::map(std::move(map));
  }
  return scalar;
}

}  // namespace rung::spec
