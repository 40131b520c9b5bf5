#include "core/space/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/base/paths.hpp"
#include "core/text/strings.hpp"
#include "rung/detail/suggest_names.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

/// What a node depends on to be in use: an option of a grid or a choice, or a condition.
struct Guard {
  const Node* node = nullptr;
  std::size_t option = 0;
};

/// False if nothing that the node gives can meet the condition.
bool may_meet(const Node& node, const Node& condition) {
  if (!paths_overlap(node.path, condition.when_path)) {
    return false;
  }
  if (node.path == condition.when_path) {
    const std::optional<Value> value = constant_of(node);
    return !value || std::ranges::count(condition.when_values, *value) > 0;
  }
  return node.kind == Node::Kind::Computed ||
         std::ranges::any_of(node.children,
                             [&](const Node& child) { return may_meet(child, condition); });
}

/// Two options have no order that matters.
std::vector<std::size_t> order_of_options(const Node& node) {
  const auto is_number = [](const Node& option) {
    return option.kind == Node::Kind::Constant && option.constant.kind() != Value::Kind::Bool &&
           !std::isnan(option.constant.number().value_or(NAN));
  };
  if (node.children.size() < 3 ||
      (!node.is_ordinal && !std::ranges::all_of(node.children, is_number))) {
    return {};
  }
  std::vector<std::size_t> order(node.children.size());
  std::iota(order.begin(), order.end(), 0);
  if (!node.is_ordinal) {
    std::ranges::sort(order, {}, [&](std::size_t option) {
      return std::pair(*node.children[option].constant.number(), option);
    });
  }
  return order;
}

class LayoutBuilder {
 public:
  explicit LayoutBuilder(Layout& layout) : layout_(layout) {}

  void run() {
    place(layout_.root, {});
    for (const Node* condition : conditions_) {
      check_condition(*condition);
      layout_.condition_paths.push_back(condition->when_path);
    }
    for (const std::vector<Guard>& guards : guards_by_dimension_) {
      layout_.grid_parents.push_back(innermost_grid(guards));
    }
    std::vector<std::string>& varied = layout_.varied_paths;
    std::ranges::sort(varied);
    varied.erase(std::ranges::unique(varied).begin(), varied.end());
  }

 private:
  void place(Node& node, const std::string& path) {
    node.path = path;
    node.path_seed = derive_seed(0, path);
    // An option shares its path with the choice above it, but must not share its draw.
    for (const Guard& guard : guards_) {
      if (guard.node->has_options() && guard.node->path == path) {
        node.path_seed = derive_seed(node.path_seed, guard.option);
      }
    }
    if (node.kind == Node::Kind::When || node.kind == Node::Kind::Computed) {
      check_reachable(path);
    }
    if (node.kind == Node::Kind::When) {
      conditions_.push_back(&node);
    } else {
      layout_.by_path.emplace(path, &node);
    }
    if (node.kind == Node::Kind::Number || node.has_options()) {
      add_dimension(node);
    } else if (node.kind == Node::Kind::Computed) {
      layout_.varied_paths.push_back(path);
      layout_.has_computed = true;
    }
    for (std::size_t i = 0; i < node.children.size(); ++i) {
      if (node.kind == Node::Kind::Map || node.kind == Node::Kind::List) {
        ++depth_;
        place(node.children[i],
              join_path(path, node.kind == Node::Kind::Map ? node.keys[i] : std::to_string(i)));
        --depth_;
      } else {
        guards_.push_back({.node = &node, .option = i});
        place(node.children[i], path);
        guards_.pop_back();
      }
    }
  }

  /// Conditional and computed values are set by path, which fails below a key such as `/data`.
  void check_reachable(const std::string& path) const {
    if (depth_ > 1 && split_path(path).second.empty()) {
      throw InputError(ErrorDetails{
          .key = path,
          .message =
              in_quotes(path) + " is conditional or computed, so no part of its path may be empty",
          .remedies = {{.text = "rename the key"}}});
    }
  }

  void add_dimension(Node& node) {
    node.dimension = layout_.dimensions.size();
    layout_.dimensions.push_back({.index = node.dimension,
                                  .path = node.path,
                                  .distribution = node.distribution,
                                  .num_options = node.children.size(),
                                  .is_grid = node.kind == Node::Kind::Grid,
                                  .is_conditional = !guards_.empty(),
                                  .order = order_of_options(node),
                                  .default_choice = node.default_choice});
    layout_.has_defaults |= node.default_choice.has_value();
    layout_.nodes.push_back(&node);
    layout_.varied_paths.push_back(node.path);
    guards_by_dimension_.push_back(guards_);
  }

  std::vector<const Node*> nodes_at(const std::string& path) const {
    std::vector<const Node*> found;
    for (auto [entry, end] = layout_.by_path.equal_range(path); entry != end; ++entry) {
      found.push_back(entry->second);
    }
    return found;
  }

  void check_condition(const Node& condition) const {
    const std::string start =
        fmt::format("{}: its condition is on '{}'", condition.path, condition.when_path);
    const std::vector<const Node*> parents = nodes_at(condition.when_path);
    const bool may_be_computed = std::ranges::any_of(layout_.by_path, [&](const auto& entry) {
      return entry.second->kind == Node::Kind::Computed &&
             paths_overlap(entry.first, condition.when_path);
    });
    if (may_be_computed) {
      return;
    }
    if (parents.empty()) {
      std::vector<std::string> known;
      for (const auto& [path, node] : layout_.by_path) {
        if (!path.empty() && (known.empty() || known.back() != path)) {
          known.push_back(path);
        }
      }
      throw InputError(ErrorDetails{
          .kind = ErrorKind::UnknownKey,
          .key = condition.path,
          .value = condition.when_path,
          .message = start + ", which is not in the space",
          .remedies = {{.text = suggest_names(condition.when_path, known, "parameters")}}});
    }
  }

  /// The options of a grid under which a condition holds, if that can be told in advance. The grid
  /// gives the value that the condition is on, or a map or list around it.
  std::optional<GridParent> grid_behind(const Node& condition) const {
    const std::string& wanted = condition.when_path;
    for (std::size_t end = wanted.size(); end != 0 && end != std::string::npos;
         end = wanted.rfind('/', end - 1)) {
      const std::vector<const Node*> found = nodes_at(wanted.substr(0, end));
      if (found.empty() || found[0]->kind != Node::Kind::Grid ||
          found.size() != found[0]->children.size() + 1) {
        continue;
      }
      GridParent parent{.dimension = found[0]->dimension, .options = {}};
      for (std::size_t option = 0; option < found[0]->children.size(); ++option) {
        if (may_meet(found[0]->children[option], condition)) {
          parent.options.push_back(option);
        }
      }
      return parent;
    }
    return std::nullopt;
  }

  std::optional<GridParent> innermost_grid(const std::vector<Guard>& guards) const {
    for (std::size_t i = guards.size(); i-- > 0;) {
      const Node& guard = *guards[i].node;
      if (guard.kind == Node::Kind::Grid) {
        return GridParent{.dimension = guard.dimension, .options = {guards[i].option}};
      }
      if (guard.kind == Node::Kind::When) {
        if (std::optional<GridParent> parent = grid_behind(guard)) {
          return parent;
        }
      }
    }
    return std::nullopt;
  }

  Layout& layout_;
  int depth_ = 0;
  std::vector<Guard> guards_;
  std::vector<std::vector<Guard>> guards_by_dimension_;
  std::vector<const Node*> conditions_;
};

}  // namespace

Layout::Layout(Node tree) : root(std::move(tree)) {
  LayoutBuilder(*this).run();
  whole_grid = GridWalk(*this, nullptr);
}

bool Layout::may_have(const std::string& path) const {
  return by_path.contains(path) || std::ranges::any_of(by_path, [&](const auto& entry) {
           return entry.second->kind == Node::Kind::Computed && path.starts_with(entry.first + '/');
         });
}

bool Layout::always_has(std::string_view path) const {
  const Node* node = &root;
  while (node->path != path) {
    const auto child = std::ranges::find_if(node->children, [&](const Node& each) {
      return each.path.size() <= path.size() && paths_overlap(each.path, path);
    });
    if (node->has_options() || child == node->children.end() || child->kind == Node::Kind::When) {
      return false;
    }
    node = &*child;
  }
  return true;
}

}  // namespace rung::detail
