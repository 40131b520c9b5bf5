// A space as plain data: {"lr": {"loguniform": [1e-4, 1e-1]}, "width": {"grid_search": [64, 128]}}.

#include <fmt/core.h>

#include <utility>

#include "core/base/paths.hpp"
#include "core/base/refusals.hpp"
#include "core/space/foreign_ranges.hpp"
#include "core/space/layout.hpp"
#include "core/space/node.hpp"
#include "rung/detail/checks.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

bool is_form_name(std::string_view key) {
  return is_list_form(key) || key == "when" || key == "computed" || key == "literal";
}

/// A map with one key that names a form.
bool is_form(const Value& value) {
  return value.kind() == Value::Kind::Map && value.fields().size() == 1 &&
         is_form_name(value.fields()[0].key);
}

/// What is searched, in a map such as `{"uniform": [0, 1], "default": 0.5}`.
std::optional<Value> beside_default(const Value& value) {
  if (value.kind() != Value::Kind::Map || value.fields().size() != 2 ||
      value.find("default") == nullptr) {
    return std::nullopt;
  }
  Value rest = value;
  rest.erase("default");
  const Field& form = rest.fields()[0];
  const bool is_search = is_list_form(form.key) && form.value.kind() == Value::Kind::List;
  return is_search ? std::optional(rest) : std::nullopt;
}

Value with_default_of(const Node& node, Value form) {
  if (node.default_choice) {
    form.set("default", node.default_value);
  }
  return form;
}

Value forms_of(const std::vector<Node>& nodes, FormUse use) {
  Value::List forms;
  for (const Node& node : nodes) {
    forms.push_back(form_of(node, use));
  }
  return Value::list(std::move(forms));
}

Value form_of_map(const Node& node, FormUse use) {
  Value::Map fields;
  for (std::size_t i = 0; i < node.keys.size(); ++i) {
    fields.emplace_back(node.keys[i], form_of(node.children[i], use));
  }
  Value map = Value::map(std::move(fields));
  const bool is_misread =
      use == FormUse::Reading
          ? is_form(map) || (!node.path.empty() && (foreign_range(map) || beside_default(map)))
          : is_form(map) && map.find("ordinal") == nullptr;
  return is_misread ? Value{{"literal", std::move(map)}} : map;
}

/// Runs `make`, and puts the path in front of what it refuses.
template <class Make>
auto at_path(const std::string& path, const Make& make) {
  try {
    return make();
  } catch (const InputError& error) {
    throw with_context(error, path.empty() ? "" : path + ": ", path);
  }
}

Parameter read_map(const Value& map, const std::string& path) {
  std::vector<NamedParameter> entries;
  for (const Field& field : map.fields(path)) {
    entries.emplace_back(field.key, parameter_from_form(field.value, join_path(path, field.key)));
  }
  return at_path(path, [&] { return rung::map(entries); });
}

Parameter read_options(const Field& form, const std::string& path) {
  std::vector<Parameter> options;
  for (const Value& option : form.value.items(path + ": " + form.key)) {
    options.push_back(parameter_from_form(option, path));
  }
  return at_path(path, [&] { return options_named(form.key, options); });
}

Parameter read_when(const Value& form, const std::string& path) {
  const Value* parent = form.find("path");
  const Value* values = form.find("in");
  const Value* then = form.find("then");
  if (parent == nullptr || values == nullptr || then == nullptr || form.fields().size() != 3) {
    throw InputError(path + R"(: when takes exactly "path", "in" and "then")");
  }
  const Parameter inner = parameter_from_form(*then, path);
  return at_path(
      path, [&] { return when(parent->text("when: path"), values->items("when: in"), inner); });
}

}  // namespace

Value form_of(const Node& node, FormUse use) {
  switch (node.kind) {
    case Node::Kind::Grid: return {{"grid_search", forms_of(node.children, use)}};
    case Node::Kind::Choice:
      return with_default_of(
          node, {{node.is_ordinal ? "ordinal" : "choice", forms_of(node.children, use)}});
    case Node::Kind::List: return forms_of(node.children, use);
    case Node::Kind::Map: return form_of_map(node, use);
    case Node::Kind::Computed: return {{"computed", node.constant}};
    case Node::Kind::When:
      return {{"when",
               {{"path", node.when_path},
                {"in", node.when_values},
                {"then", form_of(node.children[0], use)}}}};
    default: break;
  }
  if (use == FormUse::Reading && foreign_range(node.constant)) {
    return {{"literal", node.constant}};
  }
  return node.distribution ? with_default_of(node, node.distribution->to_value()) : node.constant;
}

Value stored_form(const Space& space) {
  return form_of(SpaceAccess::layout(space).root, FormUse::Comparing);
}

Parameter parameter_from_form(const Value& form, const std::string& path) {
  if (form.kind() == Value::Kind::List) {
    std::vector<Parameter> items;
    for (const Value& item : form.items()) {
      items.push_back(parameter_from_form(item, join_path(path, std::to_string(items.size()))));
    }
    return at_path(path, [&] { return list(items); });
  }
  if (const std::optional<ForeignRange> range = path.empty() ? std::nullopt : foreign_range(form)) {
    throw InputError(fmt::format(R"({}: {}. For a constant, write {{"literal": ...}} around it)",
                                 path, describe_foreign_range(*range)));
  }
  if (const std::optional<Value> rest = path.empty() ? std::nullopt : beside_default(form)) {
    const Parameter searched = parameter_from_form(*rest, path);
    return at_path(path, [&] { return with_default(searched, *form.find("default")); });
  }
  if (!is_form(form)) {
    return form.kind() == Value::Kind::Map ? read_map(form, path) : Parameter(form);
  }
  const Field& named = form.fields()[0];
  if (is_options_name(named.key)) {
    return read_options(named, path);
  }
  if (named.key == "when") {
    return read_when(named.value, path);
  }
  if (named.key == "literal") {
    return named.value.kind() == Value::Kind::Text ? Parameter(named.value)
                                                   : read_map(named.value, path);
  }
  if (named.key == "computed") {
    throw InputError(path + ": a computed parameter can only be made in code, with rung::computed");
  }
  return at_path(path, [&] { return Distribution(form); });
}

}  // namespace rung::detail
