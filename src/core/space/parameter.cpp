// The functions that build a space's tree.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/base/paths.hpp"
#include "core/space/formula.hpp"
#include "core/space/node.hpp"
#include "core/space/resolve.hpp"
#include "core/text/strings.hpp"
#include "rung/error.hpp"
#include "rung/space.hpp"

namespace rung {
namespace {

using detail::Node;
using detail::SpaceAccess;

Parameter finish(Node node) {
  for (const Node& child : node.children) {
    node.depth = std::max(node.depth, child.depth + 1);
  }
  if (node.depth > detail::max_depth) {
    throw InputError(fmt::format("the space is nested more than {} deep", detail::max_depth));
  }
  return SpaceAccess::wrap(std::move(node));
}

Parameter sequence(Node::Kind kind, const std::string& name, const std::vector<Parameter>& parts) {
  Node node{.kind = kind};
  if (parts.empty() && node.has_options()) {
    throw InputError(name + " has no options; give it at least one");
  }
  for (const Parameter& part : parts) {
    node.children.push_back(SpaceAccess::node(part));
    if (node.children.back().kind == Node::Kind::When) {
      throw InputError(
          fmt::format("when stands directly inside {}; make it an entry of a map", name));
    }
  }
  return finish(std::move(node));
}

/// Maps and lists become nodes too, so that keys can be merged into them and points can override
/// their parts.
Parameter from_constant(const Value& value) {
  if (value.kind() == Value::Kind::List) {
    std::vector<Parameter> items;
    std::ranges::transform(value.items(), std::back_inserter(items), from_constant);
    return list(items);
  }
  if (value.kind() == Value::Kind::Map) {
    std::vector<NamedParameter> entries;
    for (const Field& field : value.fields()) {
      entries.emplace_back(field.key, from_constant(field.value));
    }
    return map(entries);
  }
  return SpaceAccess::wrap({.kind = Node::Kind::Constant, .constant = value});
}

/// What is given for one key: a parameter, entries below it such as `key/a`, or a map and both.
struct Slot {
  std::optional<Parameter> whole;
  std::vector<NamedParameter> below;
};

Parameter merge(const std::string& key, Slot slot) {
  if (slot.whole) {
    const Node& whole = SpaceAccess::node(*slot.whole);
    if (slot.below.empty()) {
      return *slot.whole;
    }
    if (whole.kind != Node::Kind::Map) {
      throw InputError(fmt::format("the key '{}' needs '{}' to be a plain map",
                                   key + '/' + slot.below[0].key, key));
    }
    for (std::size_t i = 0; i < whole.keys.size(); ++i) {
      slot.below.emplace_back(whole.keys[i], SpaceAccess::wrap(whole.children[i]));
    }
  }
  return map(slot.below);
}

}  // namespace

Parameter::Parameter(const Value& constant) {
  detail::check_depth(constant, "a constant in the space");
  *this = from_constant(constant);
}

Parameter::Parameter(const Distribution& distribution)
    : Parameter(SpaceAccess::wrap({.kind = Node::Kind::Number, .distribution = distribution})) {}

Parameter::Parameter(std::initializer_list<NamedParameter> entries) : Parameter(map(entries)) {}

Parameter map(const std::vector<NamedParameter>& entries) {
  std::map<std::string, Slot> slots;
  for (const NamedParameter& entry : entries) {
    const auto [head, rest] = detail::split_path(entry.key);
    if (std::ranges::count(rest, '/') > detail::max_depth) {
      throw InputError(fmt::format("the key {} is nested too deeply", detail::brief(entry.key)));
    }
    Slot& slot = slots[std::string(head)];
    if (!rest.empty()) {
      slot.below.emplace_back(std::string(rest), entry.parameter);
    } else if (std::exchange(slot.whole, entry.parameter)) {
      throw InputError(fmt::format("the key '{}' is given twice", entry.key));
    }
  }
  Node node{.kind = Node::Kind::Map};
  for (auto& [key, slot] : slots) {
    node.keys.push_back(key);
    node.children.push_back(SpaceAccess::node(merge(key, std::move(slot))));
  }
  return finish(std::move(node));
}

Parameter grid(const std::vector<Parameter>& options) {
  return sequence(Node::Kind::Grid, "a grid", options);
}
Parameter choice(const std::vector<Parameter>& options) {
  return sequence(Node::Kind::Choice, "a choice", options);
}
Parameter ordinal(const std::vector<Parameter>& options) {
  Node node = SpaceAccess::node(sequence(Node::Kind::Choice, "an ordinal", options));
  node.is_ordinal = true;
  return SpaceAccess::wrap(std::move(node));
}
Parameter list(const std::vector<Parameter>& items) {
  return sequence(Node::Kind::List, "a list", items);
}
Parameter grid(std::initializer_list<Parameter> options) {
  return grid(std::vector<Parameter>(options));
}
Parameter choice(std::initializer_list<Parameter> options) {
  return choice(std::vector<Parameter>(options));
}
Parameter ordinal(std::initializer_list<Parameter> options) {
  return ordinal(std::vector<Parameter>(options));
}
Parameter list(std::initializer_list<Parameter> items) {
  return list(std::vector<Parameter>(items));
}

Parameter detail::options_named(std::string_view name, const std::vector<Parameter>& options) {
  if (name == "grid_search") {
    return grid(options);
  }
  return name == "ordinal" ? ordinal(options) : choice(options);
}

Parameter with_default(const Parameter& searched, const Value& value) {
  Node node = SpaceAccess::node(searched);
  if (node.kind != Node::Kind::Number && node.kind != Node::Kind::Choice) {
    throw InputError("only a distribution, a choice or an ordinal can have a default");
  }
  node.default_value = value;
  node.default_choice.reset();
  if (node.distribution) {
    node.default_choice = detail::can_give(node, value) ? value.number() : std::nullopt;
  } else if (const std::optional<std::size_t> option = detail::matching_option(node, value)) {
    node.default_choice = static_cast<double>(*option);
  }
  if (!node.default_choice) {
    throw InputError(fmt::format("the default {} is none of the values that are searched",
                                 detail::brief(value)));
  }
  return SpaceAccess::wrap(std::move(node));
}

Parameter when(std::string path, std::vector<Value> values, const Parameter& then) {
  if (values.empty()) {
    throw InputError(
        fmt::format("the condition on '{}' lists no values; give it at least one", path));
  }
  return finish({.kind = Node::Kind::When,
                 .children = {SpaceAccess::node(then)},
                 .when_path = std::move(path),
                 .when_values = std::move(values)});
}

Parameter when(std::string path, std::initializer_list<Value> values, const Parameter& then) {
  return when(std::move(path), std::vector<Value>(values), then);
}

Parameter computed(std::function<Value(const Config&, Random&)> function) {
  if (!function) {
    throw InputError("computed was given no function");
  }
  return SpaceAccess::wrap({.kind = Node::Kind::Computed, .function = std::move(function)});
}

Parameter computed(std::function<Value(const Config&)> function) {
  if (!function) {
    throw InputError("computed was given no function");
  }
  return computed([held = std::move(function)](const Config& config, Random& /*random*/) {
    return held(config);
  });
}

Parameter detail::with_formula(const Parameter& computed, std::string_view formula) {
  Node node = SpaceAccess::node(computed);
  node.constant = formula;
  return SpaceAccess::wrap(std::move(node));
}

std::optional<Value> detail::constant_of(const Node& node) {
  if (node.kind == Node::Kind::Constant) {
    return node.constant;
  }
  if (node.kind != Node::Kind::List && node.kind != Node::Kind::Map) {
    return std::nullopt;
  }
  Value::List items;
  Value::Map fields;
  for (const Node& child : node.children) {
    std::optional<Value> value = constant_of(child);
    if (!value) {
      return std::nullopt;
    }
    if (node.kind == Node::Kind::List) {
      items.push_back(std::move(*value));
    } else {
      fields.emplace_back(node.keys[fields.size()], std::move(*value));
    }
  }
  return node.kind == Node::Kind::List ? Value::list(std::move(items))
                                       : Value::map(std::move(fields));
}

}  // namespace rung
