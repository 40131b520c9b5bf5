// Going back from a value to the part of a space that could have given it.

#include <algorithm>
#include <cmath>

#include "space/resolve.hpp"

namespace rung::detail {
namespace {

bool is_number(const Value& value) {
  return value.kind() == Value::Kind::Integer || value.kind() == Value::Kind::Real;
}

class Matcher {
 public:
  /// With a whole config the match is exact. Without one, the value is part of a point to try:
  /// it may leave keys out, and its numbers may lie out of bounds.
  explicit Matcher(const Value* config) : config_(config) {}

  bool matches(const Node& node, const Value& value) const {
    switch (node.kind) {
      case Node::Kind::Constant: return node.constant == value;
      case Node::Kind::Number: return matches_number(node, value);
      case Node::Kind::Map: return value.kind() == Value::Kind::Map && matches_map(node, value);
      case Node::Kind::List:
        return value.kind() == Value::Kind::List &&
               std::ranges::equal(node.children, value.items(),
                                  [&](const Node& n, const Value& v) { return matches(n, v); });
      case Node::Kind::Computed: return true;
      default:
        return std::ranges::any_of(node.children,
                                   [&](const Node& child) { return matches(child, value); });
    }
  }

 private:
  bool matches_number(const Node& node, const Value& value) const {
    const double number = value.number().value_or(NAN);
    return is_number(value) && std::isfinite(number) &&
           (config_ == nullptr ||
            (node.distribution && node.distribution->nearest(number) == value));
  }

  bool matches_map(const Node& node, const Value& map) const {
    std::size_t found = 0;
    for (std::size_t i = 0; i < node.keys.size(); ++i) {
      const Value* part = map.find(node.keys[i]);
      if (config_ != nullptr && (part != nullptr) != is_in_use(node.children[i])) {
        return false;
      }
      if (part != nullptr && !matches(node.children[i], *part)) {
        return false;
      }
      found += part != nullptr ? 1 : 0;
    }
    return found == map.fields().size();
  }

  bool is_in_use(const Node& node) const {
    if (node.kind != Node::Kind::When) {
      return true;
    }
    const Value* parent = config_->find(node.when_path);
    return parent != nullptr && std::ranges::count(node.when_values, *parent) > 0 &&
           is_in_use(node.children[0]);
  }

  const Value* config_;
};

}  // namespace

std::optional<std::size_t> matching_option(const Node& node, const Value& given) {
  for (std::size_t option = 0; option < node.children.size(); ++option) {
    if (Matcher(nullptr).matches(node.children[option], given)) {
      return option;
    }
  }
  return std::nullopt;
}

bool can_give(const Node& root, const Value& config) {
  return Matcher(&config).matches(root, config);
}

}  // namespace rung::detail
