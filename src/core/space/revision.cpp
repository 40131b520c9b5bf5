#include "core/space/revision.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <tuple>

#include "core/base/paths.hpp"
#include "core/space/resolve.hpp"

namespace rung::detail {
namespace {

const Value* part_of(const Value* whole, const std::string& key) {
  return whole != nullptr ? whole->find(key) : nullptr;
}

/// Walks a space beside a config and its edited copy, and finds what can be carried over.
class Reviser {
 public:
  Reviser(const Layout& layout, const Config& config, const std::vector<Field>& edits)
      : layout_(layout), edits_(edits), edited_(config) {
    for (const Field& edit : edits) {
      edited_ = edited_.with(edit.key, edit.value);
      edits_alone_.set(edit.key, edit.value);
    }
    carried_.earlier = ConfigAccess::peek(config);
    old_choices_ = locate(layout, carried_.earlier);
    new_choices_ = locate(layout, ConfigAccess::peek(edited_));
    visit(layout.root, &carried_.earlier, &ConfigAccess::peek(edited_), false);
  }

  const Carried& carried() const { return carried_; }

 private:
  /// `old` is null where the node was not in use. `is_in_edit` holds inside an option that an edit
  /// gives whole.
  void visit(const Node& node, const Value* old, const Value* now, bool is_in_edit) {
    now = now != nullptr ? now : old;
    if (now == nullptr) {
      return;
    }
    const bool is_edited = !is_in_edit && std::ranges::count(edits_, node.path, &Field::key) > 0;
    if (node.kind == Node::Kind::When) {
      visit(node.children[0], old, now, is_in_edit);
    } else if (node.has_options()) {
      visit_options(node, old, *now, is_in_edit || is_edited);
    } else if (node.kind == Node::Kind::Computed &&
               (is_in_edit || edits_alone_.find(node.path) == nullptr)) {
      if (old != nullptr) {
        carried_.computed[&node] = *old;
      }
    } else if (!is_edited && has_same_parts(node, *now)) {
      visit_parts(node, old, *now, is_in_edit);
    } else {
      carried_.values[&node] = *now;
    }
  }

  /// Edits give the items of a list as a map by position.
  static bool has_same_parts(const Node& node, const Value& value) {
    if (value.kind() == Value::Kind::List) {
      return node.kind == Node::Kind::List && node.children.size() == value.items().size();
    }
    return value.kind() == Value::Kind::Map &&
           (node.kind == Node::Kind::Map || node.kind == Node::Kind::List);
  }

  void visit_parts(const Node& node, const Value* old, const Value& now, bool is_in_edit) {
    const bool is_map = node.kind == Node::Kind::Map;
    for (std::size_t i = 0; i < node.children.size(); ++i) {
      const std::string key = is_map ? node.keys[i] : std::to_string(i);
      visit(node.children[i], part_of(old, key), now.find(key), is_in_edit);
    }
    if (!is_map) {
      return;
    }
    for (const Field& field : now.fields()) {
      const bool is_of_another_option = part_of(old, field.key) == nullptr &&
                                        layout_.by_path.contains(join_path(node.path, field.key));
      if (!std::ranges::binary_search(node.keys, field.key) && !is_of_another_option) {
        carried_.extras[&node].push_back(field);
      }
    }
  }

  void visit_options(const Node& node, const Value* old, const Value& now, bool is_in_edit) {
    const Value* inner_edits = edits_alone_.find(node.path);
    std::optional<std::size_t> option = closest_option(node, old, inner_edits);
    if (is_in_edit) {
      option = located(new_choices_, node);
    }
    if (!option) {
      if (old != nullptr || is_in_edit) {
        carried_.values[&node] = now;
      }
      return;
    }
    carried_.options[node.dimension] = *option;
    const bool is_same = old != nullptr && option == closest_option(node, old, nullptr);
    visit(node.children[*option], is_same ? old : nullptr,
          is_same || is_in_edit ? &now : inner_edits, is_in_edit);
  }

  static std::optional<std::size_t> located(const std::vector<std::optional<double>>& choices,
                                            const Node& node) {
    const std::optional<double>& choice = choices[node.dimension];
    return choice ? std::optional(static_cast<std::size_t>(*choice)) : std::nullopt;
  }

  /// The option that `old` came from, which earlier edits may have left no exact match for. An edit
  /// that gives another option's name, as in `{"kind": "sgd"}`, picks that one instead.
  std::optional<std::size_t> closest_option(const Node& node, const Value* old,
                                            const Value* edits) const {
    std::optional<std::size_t> closest;
    std::tuple<int, bool, int> best = {};
    for (std::size_t i = 0; i < node.children.size(); ++i) {
      const Node& option = node.children[i];
      int names = 0;
      int agreements = 0;
      for (std::size_t k = 0; k < option.keys.size(); ++k) {
        const Node& entry = option.children[k];
        const Value* before = part_of(old, option.keys[k]);
        const Value* edit = part_of(edits, option.keys[k]);
        const bool is_name = entry.kind == Node::Kind::Constant &&
                             entry.constant.kind() == Value::Kind::Text &&
                             (before != nullptr || old == nullptr);
        names += is_name && edit != nullptr && *edit == entry.constant ? 1 : 0;
        agreements += before != nullptr && agrees(entry, *before) ? 1 : 0;
      }
      const std::tuple fit(names, old != nullptr && located(old_choices_, node) == i, agreements);
      if (fit > best) {
        best = fit;
        closest = i;
      }
    }
    return closest;
  }

  const Layout& layout_;
  const std::vector<Field>& edits_;
  Config edited_;
  Value edits_alone_ = Value::map();
  std::vector<std::optional<double>> old_choices_;
  std::vector<std::optional<double>> new_choices_;
  Carried carried_;
};

}  // namespace

Config revise(const Space& space, const Config& config, const std::vector<Field>& edits,
              std::uint64_t seed) {
  const Layout& layout = SpaceAccess::layout(space);
  return edits.empty() ? config
                       : draw_the_rest(layout, Reviser(layout, config, edits).carried(), seed);
}

}  // namespace rung::detail
