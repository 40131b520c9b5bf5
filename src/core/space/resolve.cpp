#include "core/space/resolve.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/paths.hpp"
#include "core/text/strings.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

/// A condition or a computed parameter, which has to wait for the values that it reads.
struct Deferred {
  const Node* node = nullptr;
  const Value* fixed = nullptr;
};

struct NotReady {};

/// Stops a computed parameter that reads one which is still to be worked out.
class ReadGate final : public ReadObserver {
 public:
  explicit ReadGate(std::vector<std::string> unresolved) : unresolved_(std::move(unresolved)) {}

  void on_read(std::string_view path) override {
    if (std::ranges::any_of(unresolved_, [&](const auto& p) { return paths_overlap(p, path); })) {
      was_blocked_ = true;
      throw NotReady();
    }
    reads_.emplace_back(path);
  }

  bool was_blocked() const { return was_blocked_; }
  const std::vector<std::string>& reads() const { return reads_; }

 private:
  std::vector<std::string> unresolved_;
  std::vector<std::string> reads_;
  bool was_blocked_ = false;
};

class Resolver {
 public:
  Resolver(const Layout& layout, const Chooser& choose, std::uint64_t seed, const Carried& carried)
      : layout_(layout), choose_(choose), seed_(seed), carried_(carried) {}

  Config run(const Value* fixed) {
    tree_ = build(layout_.root, fixed);
    for (std::size_t next = 0; !deferred_.empty();) {
      if (next == deferred_.size()) {
        refuse_cycle();
      }
      next = settle(next) ? 0 : next + 1;
    }
    return ConfigAccess::adopt(std::move(tree_));
  }

 private:
  Value build(const Node& node, const Value* fixed) {
    if (const auto kept = carried_.values.find(&node); kept != carried_.values.end()) {
      return kept->second;
    }
    switch (node.kind) {
      case Node::Kind::Map: return build_map(node, fixed);
      case Node::Kind::List: return build_list(node, fixed);
      case Node::Kind::Grid:
      case Node::Kind::Choice: return build_option(node, fixed);
      case Node::Kind::When: return defer(node, fixed);
      case Node::Kind::Computed: return fixed != nullptr ? *fixed : defer(node, nullptr);
      default: break;
    }
    if (fixed != nullptr) {
      return *fixed;
    }
    return node.distribution
               ? node.distribution->nearest(choose_(layout_.dimensions[node.dimension]))
               : node.constant;
  }

  Value build_map(const Node& node, const Value* fixed) {
    if (fixed != nullptr && fixed->kind() != Value::Kind::Map) {
      return *fixed;
    }
    const auto extras = carried_.extras.find(&node);
    Value::Map fields = extras != carried_.extras.end() ? extras->second : Value::Map();
    fields.reserve(fields.size() + node.keys.size());
    for (std::size_t i = 0; i < node.keys.size(); ++i) {
      const Value* part = fixed != nullptr ? fixed->find(node.keys[i]) : nullptr;
      fields.emplace_back(node.keys[i], build(node.children[i], part));
    }
    return Value::map(std::move(fields));
  }

  Value build_list(const Node& node, const Value* fixed) {
    if (fixed != nullptr && fixed->kind() != Value::Kind::Map) {
      return *fixed;
    }
    // A point gives single items by their position, as in `layers/0`.
    Value::List items;
    for (const Node& child : node.children) {
      const Value* part = fixed != nullptr ? fixed->find(std::to_string(items.size())) : nullptr;
      items.push_back(build(child, part));
    }
    return Value::list(std::move(items));
  }

  Value build_option(const Node& node, const Value* fixed) {
    if (fixed != nullptr) {
      const std::optional<std::size_t> option = matching_option(node, *fixed);
      return option ? build(node.children[*option], fixed) : *fixed;
    }
    const double option = choose_(layout_.dimensions[node.dimension]);
    if (!(option >= 0 && option < static_cast<double>(node.children.size()))) {
      throw InputError(fmt::format("{}: option {} was chosen; it must be from 0 to {}", node.path,
                                   significant(option, 6), node.children.size() - 1));
    }
    return build(node.children[static_cast<std::size_t>(option)], nullptr);
  }

  Value defer(const Node& node, const Value* fixed) {
    deferred_.push_back({.node = &node, .fixed = fixed});
    return {};
  }

  /// Works out one deferred node, unless it has to wait for another.
  bool settle(std::size_t position) {
    const Deferred item = deferred_[position];
    const Node& node = *item.node;
    std::vector<std::string> unresolved;
    unresolved.reserve(deferred_.size());
    for (const Deferred& other : deferred_) {
      unresolved.push_back(other.node->path);
    }
    const auto gate = std::make_shared<ReadGate>(std::move(unresolved));
    try {
      if (std::optional<Value> value = evaluate(item, gate)) {
        tree_.set(node.path, std::move(*value));
      } else {
        tree_.erase(node.path);
      }
    } catch (const NotReady&) {
      return false;
    } catch (const std::exception& error) {
      throw InputError(ErrorDetails{.key = node.path, .message = node.path + ": " + error.what()});
    }
    deferred_.erase(deferred_.begin() + static_cast<std::ptrdiff_t>(position));
    return true;
  }

  /// Nothing if a condition does not hold.
  std::optional<Value> evaluate(const Deferred& item, const std::shared_ptr<ReadGate>& gate) {
    const Node& node = *item.node;
    if (node.kind == Node::Kind::When) {
      gate->on_read(node.when_path);
      const Value* parent = tree_.find(node.when_path);
      if (parent == nullptr || std::ranges::count(node.when_values, *parent) == 0) {
        return std::nullopt;
      }
      return build(node.children[0], item.fixed);
    }
    Random random(derive_seed(seed_, node.path_seed));
    const Value value =
        node.function(ConfigAccess::observed(ConfigAccess::adopt(tree_), gate), random);
    if (gate->was_blocked()) {
      throw NotReady();  // The function swallowed the first one.
    }
    if (const auto kept = carried_.computed.find(&node);
        kept != carried_.computed.end() &&
        have_same_values(tree_, carried_.earlier, gate->reads())) {
      return kept->second;
    }
    check_depth(value, "the computed value");
    return nest_keys(value);
  }

  [[noreturn]] void refuse_cycle() const {
    std::string paths;
    for (const Deferred& item : deferred_) {
      paths += (paths.empty() ? "" : ", ") + in_quotes(item.node->path);
    }
    throw InputError(
        ErrorDetails{.key = deferred_.front().node->path,
                     .message = "these parameters depend on each other in a cycle: " + paths});
  }

  const Layout& layout_;
  const Chooser& choose_;
  std::uint64_t seed_;
  const Carried& carried_;
  Value tree_;
  std::vector<Deferred> deferred_;
};

void rerun_computed(const Node& node, const Config& config) {
  if (node.kind == Node::Kind::Computed && ConfigAccess::peek(config).find(node.path) != nullptr) {
    Random random(0);
    try {
      node.function(config, random);
    } catch (const std::exception&) {
      return;  // It belongs to an option that this config did not take.
    }
  }
  for (const Node& child : node.children) {
    rerun_computed(child, config);
  }
}

double drawn_choice(const Layout& layout, const Dimension& dimension, std::uint64_t seed) {
  Random random(derive_seed(seed, layout.nodes[dimension.index]->path_seed));
  return dimension.distribution ? dimension.distribution->draw(random)
                                : static_cast<double>(random.below(dimension.num_options));
}

}  // namespace

Config resolve(const Layout& layout, const Chooser& choose, std::uint64_t seed,
               const Value* fixed) {
  return Resolver(layout, choose, seed, {}).run(fixed);
}

Config draw_the_rest(const Layout& layout, const Carried& carried, std::uint64_t seed) {
  const Chooser choose = [&](const Dimension& dimension) {
    const auto option = carried.options.find(dimension.index);
    return option != carried.options.end() ? static_cast<double>(option->second)
                                           : drawn_choice(layout, dimension, seed);
  };
  return Resolver(layout, choose, seed, carried).run(nullptr);
}

Config draw(const Layout& layout, std::uint64_t seed, const Held& held) {
  const auto choose = [&](const Dimension& dimension) {
    if (dimension.is_grid && held.grid_options != nullptr) {
      return static_cast<double>((*held.grid_options)[dimension.index]);
    }
    return held.takes_defaults && dimension.default_choice ? *dimension.default_choice
                                                           : drawn_choice(layout, dimension, seed);
  };
  return resolve(layout, std::cref(choose), seed, held.fixed);
}

void note_dependencies(const Layout& layout, const Config& config,
                       const std::shared_ptr<ReadObserver>& observer) {
  for (const std::string& path : layout.condition_paths) {
    observer->on_read(path);
  }
  if (layout.has_computed) {
    rerun_computed(layout.root, ConfigAccess::observed(config, observer));
  }
}

}  // namespace rung::detail
