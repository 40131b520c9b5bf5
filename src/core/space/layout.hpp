#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/space/grid_walk.hpp"
#include "core/space/node.hpp"

namespace rung::detail {

/// A grid that matters only under some options of another.
struct GridParent {
  std::size_t dimension = 0;
  std::vector<std::size_t> options;
};

/// What `Space::forbid` was given.
struct Rule {
  std::function<bool(const Config&)> forbids;
  std::string name;
};

/// A space's tree with its paths and dimensions worked out. Its parts point at each other, so it
/// stays where it was made.
struct Layout {
  explicit Layout(Node tree);
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;

  /// Whether some config may have a value there. A computed value may hold anything.
  bool may_have(const std::string& path) const;
  /// False for whatever lies under a condition, or inside an option or a computed value.
  bool always_has(std::string_view path) const;

  Node root;
  /// Every node but the conditions. An option has the path of its grid or choice.
  std::multimap<std::string, const Node*> by_path;
  std::vector<Dimension> dimensions;
  /// These two run parallel to `dimensions`.
  std::vector<const Node*> nodes;
  std::vector<std::optional<GridParent>> grid_parents;
  /// Of the dimensions and the computed parameters: sorted, each once.
  std::vector<std::string> varied_paths;
  /// Paths that conditions depend on.
  std::vector<std::string> condition_paths;
  bool has_computed = false;
  bool has_defaults = false;
  std::vector<Rule> rules;
  /// Without the combinations that the rules leave nothing of.
  GridWalk whole_grid;
};

}  // namespace rung::detail
