#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rung/space.hpp"

namespace rung::detail {

/// One part of a space's tree.
struct Node {
  enum class Kind { Constant, Number, Grid, Choice, List, Map, When, Computed };

  Kind kind = Kind::Constant;
  /// For a computed parameter, the text that it was made from, if any.
  Value constant = {};
  std::optional<Distribution> distribution = {};
  /// The options, the items, the values of a map, or the one child of a `When`.
  std::vector<Node> children = {};
  /// A map's keys, sorted, one for each child.
  std::vector<std::string> keys = {};
  std::string when_path = {};
  std::vector<Value> when_values = {};
  std::function<Value(const Config&, Random&)> function = {};
  int depth = 0;
  bool is_ordinal = false;
  /// A number, or the position of an option.
  std::optional<double> default_choice = {};
  Value default_value = {};

  // Set when the node is placed in a space.
  std::string path = {};
  std::uint64_t path_seed = 0;
  std::size_t dimension = 0;

  bool has_options() const { return kind == Kind::Grid || kind == Kind::Choice; }
};

struct SpaceAccess {
  static const Node& node(const Parameter& parameter) { return *parameter.node_; }
  static Parameter wrap(Node node) {
    return Parameter(std::make_shared<const Node>(std::move(node)));
  }
  static const Layout& layout(const Space& space) { return *space.layout_; }
  static Space wrap(std::shared_ptr<const Layout> layout) {
    Space space;
    space.layout_ = std::move(layout);
    return space;
  }
};

bool is_distribution_name(std::string_view name);
/// Whether the key names a form that lists options.
inline bool is_options_name(std::string_view name) {
  return name == "grid_search" || name == "choice" || name == "ordinal";
}
/// The parameter for such a form.
Parameter options_named(std::string_view name, const std::vector<Parameter>& options);
/// Whether the key names a form whose value is a list: options, or a distribution's numbers.
inline bool is_list_form(std::string_view key) {
  return is_options_name(key) || is_distribution_name(key);
}

/// The value that a node always gives, if it has only one.
std::optional<Value> constant_of(const Node& node);

/// A constant that looks like another tuner's range needs a `literal` to be read back. A form that
/// is only compared has none, as in the stores of every release.
enum class FormUse { Reading, Comparing };

/// What a store keeps of a space, and a resume compares.
Value stored_form(const Space& space);

/// The forms that `Space::to_value` writes and `Space(const Value&)` reads.
Value form_of(const Node& node, FormUse use);
Parameter parameter_from_form(const Value& form, const std::string& path);

}  // namespace rung::detail
