#include "cli/spec/rule_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cli/spec/eval.hpp"
#include "core/base/paths.hpp"
#include "core/base/refusals.hpp"
#include "core/space/forbidding.hpp"
#include "core/text/strings.hpp"
#include "rung/error.hpp"

namespace rung::spec {
namespace {

constexpr std::size_t most_rules = 100;

/// A rule may never come to a slip while it is tried out, so names and values are checked here.
struct RuleChecker {
  void check_name(const std::string& path) const {
    if (!layout.may_have(path)) {
      throw detail::unknown_key(fmt::format("the config has no {}", detail::in_quotes(path)), path,
                                layout.varied_paths, "parameters");
    }
  }

  /// Only a notice: `--config` may have narrowed the options on purpose.
  void check_value(const std::string& path, const Value& value) const {
    const auto [first, last] = layout.by_path.equal_range(path);
    if (value.kind() == Value::Kind::Text && first != last &&
        std::none_of(first, last,
                     [&](const auto& entry) { return detail::agrees(*entry.second, value); })) {
      add_notice(notices, place, fmt::format("forbid: {} is never {}", path, detail::brief(value)));
    }
  }

  void check_condition(const Expression& expression) const {
    if (expression.kind == Expression::Kind::Draw) {
      throw InputError("a rule cannot draw at random");
    }
    if (expression.kind == Expression::Kind::Reference) {
      check_name(expression.name);
    }
    const std::vector<Expression>& operands = expression.operands;
    for (const Expression& operand : operands) {
      check_condition(operand);
    }
    const bool is_test = expression.kind == Expression::Kind::Call &&
                         (expression.name == "compare" || expression.name == "in");
    if (is_test && operands[0].kind == Expression::Kind::Reference) {
      check_value(operands[0].name, operands.back().constant);
      for (const Expression& item : operands.back().operands) {
        check_value(operands[0].name,
                    operands.back().kind == Expression::Kind::List ? item.constant : Value());
      }
    }
  }

  const detail::Layout& layout;
  const Place& place;
  Notices& notices;
};

detail::Rule rule_of_condition(const RuleChecker& checker, const std::string& text) {
  std::shared_ptr<const Expression> condition;
  try {
    condition = std::make_shared<const Expression>(parse_condition(text));
    checker.check_condition(*condition);
  } catch (const InputError& error) {
    throw InputError(fmt::format(
        R"({} (a rule reads like Python, and a text goes in quotes: net.kind == 'mlp' and spec.config['batch-size'] > 8))",
        error.what()));
  }
  return {.forbids = [condition](const Config& config) { return holds_for(*condition, config); },
          .name = text};
}

/// A list stands for itself, and for each of its items.
detail::Rule rule_of_combination(const RuleChecker& checker, const Value& combination) {
  std::vector<Field> parts = detail::leaves(combination);
  for (const Field& part : parts) {
    checker.check_name(part.key);
    for (const Value& value :
         part.value.kind() == Value::Kind::List ? part.value.items() : Value::List{part.value}) {
      checker.check_value(part.key, value);
    }
  }
  const auto has_part = [](const Config& config, const Field& part) {
    const Value* value = config.find(part.key);
    return value != nullptr &&
           (*value == part.value || (part.value.kind() == Value::Kind::List &&
                                     std::ranges::count(part.value.items(), *value) > 0));
  };
  return {.forbids =
              [has_part, held = std::move(parts)](const Config& config) {
                return std::ranges::all_of(
                    held, [&](const Field& part) { return has_part(config, part); });
              },
          .name = to_string(combination)};
}

}  // namespace

Space with_forbidden(const Space& space, const Setting& forbid, Notices& notices) {
  const detail::Layout& layout = detail::SpaceAccess::layout(space);
  const std::vector<Setting> given = forbid.items();
  if (given.size() > most_rules) {
    forbid.refuse(fmt::format("has more than the limit of {} rules", most_rules));
  }
  std::vector<detail::Rule> rules;
  for (const Setting& rule : given) {
    // A flag's map arrives as text.
    const bool is_spelt_map =
        rule.value.kind == Value::Kind::Text && rule.value.scalar.text().starts_with('{');
    const Item item =
        is_spelt_map ? read_argument(rule.value.scalar.text(), "--forbid", notices) : rule.value;
    const RuleChecker checker{.layout = layout, .place = rule.place, .notices = notices};
    if (item.kind != Value::Kind::Text && item.entries.empty()) {
      rule.must_be("a condition such as 'x * y > 1024', or a map from parameters to values");
    }
    try {
      rules.push_back(item.kind == Value::Kind::Text
                          ? rule_of_condition(checker, item.scalar.text())
                          : rule_of_combination(checker, item.to_value()));
    } catch (const InputError& error) {
      rule.refuse(fmt::format("is {}: {}", detail::brief(item.to_value()), error.what()));
    }
  }
  try {
    return rules.empty() ? space : detail::with_rules(space, std::move(rules));
  } catch (const InputError& error) {
    refuse(forbid.place, error.what());
  }
}

}  // namespace rung::spec
