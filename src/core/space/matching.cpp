// Going back from a value to the part of a space that could have given it.

#include <algorithm>
#include <cmath>

#include "core/space/range_forms.hpp"
#include "core/space/resolve.hpp"

namespace rung::detail {
namespace {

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

  /// Needs a whole config. An option that matches exactly goes before one that only has its shape.
  void locate(const Node& node, const Value& value,
              std::vector<std::optional<double>>& found) const {
    if (node.kind == Node::Kind::Number && Matcher(nullptr).matches(node, value)) {
      found[node.dimension] = value.number();
    } else if (node.has_options()) {
      const auto exact = std::ranges::find_if(
          node.children, [&](const Node& child) { return matches(child, value); });
      const std::optional<std::size_t> option =
          exact != node.children.end() ? static_cast<std::size_t>(exact - node.children.begin())
                                       : matching_option(node, value);
      if (option) {
        found[node.dimension] = static_cast<double>(*option);
        locate(node.children[*option], value, found);
      }
    } else if (node.kind == Node::Kind::When && is_in_use(node)) {
      locate(node.children[0], value, found);
    } else if (node.kind == Node::Kind::Map || node.kind == Node::Kind::List) {
      for (std::size_t i = 0; i < node.children.size(); ++i) {
        if (const Value* part =
                value.find(node.kind == Node::Kind::Map ? node.keys[i] : std::to_string(i))) {
          locate(node.children[i], *part, found);
        }
      }
    }
  }

 private:
  bool matches_number(const Node& node, const Value& value) const {
    const double number = value.number().value_or(NAN);
    return is_numeric(value) && std::isfinite(number) &&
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

bool agrees(const Node& node, const Value& given) { return Matcher(nullptr).matches(node, given); }

std::optional<std::size_t> matching_option(const Node& node, const Value& given) {
  for (std::size_t option = 0; option < node.children.size(); ++option) {
    if (agrees(node.children[option], given)) {
      return option;
    }
  }
  return std::nullopt;
}

std::vector<std::optional<double>> locate(const Layout& layout, const Value& config) {
  std::vector<std::optional<double>> found(layout.dimensions.size());
  Matcher(&config).locate(layout.root, config, found);
  return found;
}

bool can_give(const Node& root, const Value& config) {
  return Matcher(&config).matches(root, config);
}

}  // namespace rung::detail
