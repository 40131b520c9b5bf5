#include "cli/spec/eval.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "cli/spec/eval_functions.hpp"
#include "cli/spec/eval_syntax.hpp"
#include "cli/spec/limits.hpp"
#include "core/space/formula.hpp"
#include "core/text/strings.hpp"
#include "rung/error.hpp"

namespace rung::spec {
namespace {

/// Whether every trial would get the same value.
bool is_fixed(const Expression& expression) {
  return expression.kind != Expression::Kind::Draw &&
         expression.kind != Expression::Kind::Reference &&
         std::ranges::all_of(expression.operands, is_fixed);
}

bool is_plain_draw(const Expression& expression) {
  return expression.kind == Expression::Kind::Draw &&
         std::ranges::all_of(expression.operands, is_fixed);
}

/// The steps that copying a value counts for.
std::size_t weight_of(const Value& value) {
  constexpr std::size_t bytes_per_step = 64;
  std::size_t weight = 1;
  if (value.kind() == Value::Kind::Text) {
    weight += value.text().size() / bytes_per_step;
  } else if (value.kind() == Value::Kind::List) {
    for (const Value& item : value.items()) {
      weight += weight_of(item);
    }
  } else if (value.kind() == Value::Kind::Map) {
    for (const Field& field : value.fields()) {
      weight += (field.key.size() / bytes_per_step) + weight_of(field.value);
    }
  }
  return weight;
}

class Evaluator {
 public:
  Evaluator(const Config& config, Random& random) : config_(config), random_(random) {}

  Value evaluate(const Expression& expression) {
    Value value = value_of(expression);
    spend(weight_of(value));
    return value;
  }

  Draw draw_of(const Expression& expression) {
    Draw draw = draw_from(expression.name, evaluate_operands(expression));
    spend(draw.options.size());
    return draw;
  }

  void spend(std::size_t steps) {
    steps_ += steps;
    if (steps_ > max_eval_steps) {
      throw InputError(fmt::format("it takes more than the limit of {} steps", max_eval_steps));
    }
  }

  std::size_t steps() const { return steps_; }

 private:
  Value value_of(const Expression& expression) {
    switch (expression.kind) {
      case Expression::Kind::Constant: break;
      case Expression::Kind::Variable: return variable(expression.name);
      case Expression::Kind::Reference: return config_.at(expression.name);
      case Expression::Kind::List: return Value::list(evaluate_operands(expression));
      case Expression::Kind::Comprehension: return comprehend(expression);
      case Expression::Kind::Call: return call(expression);
      case Expression::Kind::Draw: return pick(draw_of(expression));
    }
    return expression.constant;
  }

  Value call(const Expression& expression) {
    if (expression.name != "and" && expression.name != "or") {
      return apply_function(expression.name, evaluate_operands(expression));
    }
    const bool decisive = expression.name == "or";
    try {
      if (truth_of(evaluate(expression.operands[0])) == decisive) {
        return decisive;
      }
    } catch (const InputError& error) {
      // The other side may decide without the parameter that is inactive on this one.
      if (error.details().kind != ErrorKind::UnknownKey ||
          truth_of(evaluate(expression.operands[1])) != decisive) {
        throw;
      }
      return decisive;
    }
    return truth_of(evaluate(expression.operands[1]));
  }

  Value::List evaluate_operands(const Expression& expression) {
    Value::List values;
    for (const Expression& operand : expression.operands) {
      values.push_back(evaluate(operand));
    }
    return values;
  }

  Value variable(const std::string& name) const {
    return *std::ranges::find_if(variables_.rbegin(), variables_.rend(), [&](const auto& bound) {
              return bound.first == name;
            })->second;
  }

  Value comprehend(const Expression& expression) {
    const Value source = evaluate(expression.operands[1]);
    Value::List items;
    for (const Value& item : source.items("what 'for' runs over")) {
      variables_.emplace_back(expression.name, &item);
      items.push_back(evaluate(expression.operands[0]));
      variables_.pop_back();
    }
    return Value::list(std::move(items));
  }

  Value pick(const Draw& draw) {
    return draw.distribution ? draw.distribution->nearest(draw.distribution->draw(random_))
                             : draw.options[random_.below(draw.options.size())];
  }

  const Config& config_;
  Random& random_;
  std::vector<std::pair<std::string_view, const Value*>> variables_;
  std::size_t steps_ = 0;
};

/// Whether it is a constant, or e, to the power of a plain draw.
bool is_power_of_draw(const Expression& expression) {
  return expression.kind == Expression::Kind::Call &&
         (expression.name == "exp" ||
          (expression.name == "**" && is_fixed(expression.operands[0]))) &&
         is_plain_draw(expression.operands.back());
}

/// `10 ** uniform(a, b)` is log-uniform, and `2 ** randint(a, b)` is a choice.
std::optional<Parameter> power_of_draw(const Expression& expression, Evaluator& evaluator) {
  const auto raised_to = [&](const Value& exponent) {
    return apply_function(expression.name,
                          expression.name == "exp"
                              ? Value::List{exponent}
                              : Value::List{evaluator.evaluate(expression.operands[0]), exponent});
  };
  Draw draw = evaluator.draw_of(expression.operands.back());
  if (const std::optional<Distribution>& range = draw.distribution) {
    if (range->shape() != Distribution::Shape::Uniform) {
      return std::nullopt;
    }
    if (!range->is_integer()) {
      const auto [low, high] = std::minmax(
          {raised_to(range->low()).as<double>(), raised_to(range->high()).as<double>()});
      return low > 0 && low < high ? std::optional<Parameter>(loguniform(low, high)) : std::nullopt;
    }
    draw.options = apply_function("range", {range->low(), range->high() + 1}).items();
    evaluator.spend(draw.options.size());
  }
  std::ranges::transform(draw.options, draw.options.begin(), raised_to);
  return choice(draw.options);
}

/// A parameter that a searcher can see into, if there is an equivalent one.
std::optional<Parameter> as_native(const Expression& expression, Evaluator& evaluator) {
  if (is_fixed(expression)) {
    return Parameter(evaluator.evaluate(expression));
  }
  if (is_plain_draw(expression)) {
    const Draw draw = evaluator.draw_of(expression);
    return draw.distribution ? Parameter(*draw.distribution) : choice(draw.options);
  }
  return is_power_of_draw(expression) ? power_of_draw(expression, evaluator) : std::nullopt;
}

std::string eval_label(std::string_view text) {
  return fmt::format("eval {}: ", detail::brief(text));
}

Parameter as_computed(Expression expression, std::string_view text) {
  // Shared, because a space copies its parameters.
  const Parameter made = computed([held = std::make_shared<const Expression>(std::move(expression)),
                                   label = eval_label(text)](const Config& config, Random& random) {
    try {
      return Evaluator(config, random).evaluate(*held);
    } catch (const InputError& error) {
      throw InputError(label + error.what());
    }
  });
  // With the text stored, a resume notices a change to it.
  return detail::with_formula(made, text);
}

}  // namespace

bool holds_for(const Expression& condition, const Config& config) {
  Random unused(0);
  return truth_of(Evaluator(config, unused).evaluate(condition));
}

EvalParameter parameter_from_eval(std::string_view text) {
  try {
    Expression expression = parse_expression(text);
    const Config unread;
    Random unused(0);
    Evaluator evaluator(unread, unused);
    const std::optional<Parameter> native = as_native(expression, evaluator);
    return {.parameter = native ? *native : as_computed(std::move(expression), text),
            .steps = evaluator.steps()};
  } catch (const InputError& error) {
    throw InputError(fmt::format(
        "{}{}. No Python is run: eval takes arithmetic, random draws and spec.config.NAME",
        eval_label(text), error.what()));
  }
}

}  // namespace rung::spec
