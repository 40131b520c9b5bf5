#include "core/space/foreign_ranges.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <initializer_list>
#include <iterator>
#include <utility>

#include "core/space/hydra_sweeps.hpp"
#include "core/space/range_forms.hpp"
#include "core/text/numbers.hpp"

namespace rung::detail {
namespace {

Value entry_of(const Value& map, std::string_view key) {
  const Value* found = map.find(key);
  return found != nullptr ? *found : Value();
}

Value entry_or(const Value& map, std::string_view key, const Value& fallback) {
  const Value found = entry_of(map, key);
  return found.is_null() ? fallback : found;
}

/// PyYAML takes `1e-5` for text, and writes it back in quotes.
Value bound_of(const Value& map, std::string_view key) {
  const Value bound = entry_of(map, key);
  const std::optional<double> spelt =
      bound.kind() == Value::Kind::Text ? parse_number<double>(bound.text()) : std::nullopt;
  return spelt ? tidy_number(*spelt) : bound;
}

bool has_only(const Value& map, std::initializer_list<std::string_view> keys) {
  return std::ranges::all_of(
      map.fields(), [&](const Field& field) { return std::ranges::count(keys, field.key) > 0; });
}

/// With rung's forms for the ranges inside it, as NNI nests them.
Value with_own_forms(const Value& value) {
  if (value.kind() != Value::Kind::Map) {
    return value;
  }
  if (const std::optional<ForeignRange> range = foreign_range(value)) {
    return range->form.is_null() ? value : range->form;
  }
  Value::Map fields = value.fields();
  for (Field& field : fields) {
    field.value = with_own_forms(field.value);
  }
  return Value::map(std::move(fields));
}

Value choice_form(const Value& options) {
  if (options.kind() != Value::Kind::List || options.items().empty()) {
    return {};
  }
  Value::List own;
  std::ranges::transform(options.items(), std::back_inserter(own), with_own_forms);
  return {{"choice", own}};
}

/// `q` is null for no rounding.
Value normal_form(const Value& mean, const Value& deviation, const Value& q, bool is_log) {
  Value plain = q.is_null() ? distribution_form("randn", {mean, deviation})
                            : distribution_form("qrandn", {mean, deviation, q});
  if (!is_log || plain.is_null()) {
    return plain;
  }
  const std::string draw =
      fmt::format("np.exp(np.random.normal({}, {}))", to_string(mean), to_string(deviation));
  return {{"eval", q.is_null()
                       ? draw
                       : fmt::format("{} * round({} / {})", to_string(q), draw, to_string(q))}};
}

/// `{_type: uniform, _value: [0, 1]}`.
Value form_of_nni(const std::string& type, const Value& given) {
  if (type == "choice" || given.kind() != Value::Kind::List) {
    return choice_form(given);
  }
  const auto at = [&](const char* position) { return entry_of(given, position); };
  const bool is_log = type.find("log") != std::string::npos;
  if (type.ends_with("normal")) {
    return normal_form(at("0"), at("1"), type.starts_with('q') ? at("2") : Value(), is_log);
  }
  if (type == "quniform" || type == "qloguniform") {
    return multiples_form(at("0"), at("1"), at("2"), false, is_log);
  }
  // Early releases gave only the upper bound.
  return type == "randint" && given.items().size() == 1 ? distribution_form(type, {0, at("0")})
                                                        : distribution_form(type, given.items());
}

/// `{distribution: uniform, min: 0, max: 1}`.
Value form_of_wandb_distribution(std::string_view name, const Value& map) {
  const bool is_rounded = name.starts_with("q_");
  name.remove_prefix(is_rounded ? 2 : 0);
  const Value q = is_rounded ? entry_or(map, "q", 1) : Value();
  if (name == "normal" || name == "log_normal") {
    return normal_form(entry_or(map, "mu", 0), entry_or(map, "sigma", 1), q, name == "log_normal");
  }
  if (!name.ends_with("uniform") && !name.ends_with("uniform_values")) {
    return {};
  }
  Value low = bound_of(map, "min");
  Value high = bound_of(map, "max");
  // These two take the logarithms of the bounds, and the second those of their inverses.
  const auto power = [](const Value& exponent, double sign) {
    return tidy_number(std::exp(sign * exponent.number().value_or(NAN)));
  };
  if (name == "log_uniform") {
    low = power(low, 1);
    high = power(high, 1);
  } else if (name == "inv_log_uniform") {
    high = power(std::exchange(low, power(high, -1)), -1);
  }
  const bool is_log = name.find("log_") != std::string_view::npos;
  return is_rounded ? multiples_form(low, high, q, q.kind() == Value::Kind::Integer, is_log)
                    : interval_form(low, high, name == "int_uniform", is_log);
}

std::optional<Value> form_of_wandb(const Value& map) {
  if (!has_only(map, {"distribution", "min", "max", "q", "mu", "sigma", "a", "b", "values", "value",
                      "probabilities"})) {
    return std::nullopt;
  }
  const Value name = entry_of(map, "distribution");
  const Value values = entry_of(map, "values");
  const Value low = bound_of(map, "min");
  const Value high = bound_of(map, "max");
  if (values.kind() == Value::Kind::List &&
      has_only(map, {"distribution", "values", "probabilities"})) {
    return choice_form(values);
  }
  if (name.kind() != Value::Kind::Text) {
    const bool is_integer = low.kind() == Value::Kind::Integer && high.kind() == low.kind();
    return is_numeric(low) && is_numeric(high) && has_only(map, {"min", "max"})
               ? std::optional(interval_form(low, high, is_integer, false))
               : std::nullopt;
  }
  if (name.text() == "constant" && map.find("value") != nullptr) {
    return entry_of(map, "value");
  }
  // A model may well have settings of its own such as `{distribution: laplace, sigma: 1}`.
  const bool is_known = name.text().ends_with("normal") || name.text().ends_with("beta") ||
                        name.text().find("uniform") != std::string::npos;
  const bool holds_parameter = std::ranges::any_of(
      map.fields(), [](const Field& field) { return field.value.kind() == Value::Kind::Map; });
  if (map.fields().size() == 1 || holds_parameter || (!is_known && low.is_null())) {
    return std::nullopt;
  }
  return form_of_wandb_distribution(name.text(), map);
}

/// The maps of Hydra's sweepers for Optuna and Ax: `{type: float, low: 0, high: 1}`.
std::optional<Value> form_of_hydra_map(const Value& map) {
  const Value type = entry_of(map, "type");
  const Value bounds = entry_of(map, "bounds");
  if ((type == "categorical" && map.find("choices") != nullptr &&
       has_only(map, {"type", "choices"})) ||
      (type == "choice" && map.find("values") != nullptr &&
       has_only(map, {"type", "values", "value_type", "is_ordered"}))) {
    return choice_form(entry_or(map, "choices", entry_of(map, "values")));
  }
  if (type == "range" && bounds.kind() == Value::Kind::List &&
      has_only(map, {"type", "bounds", "log_scale", "value_type"})) {
    const Value low = entry_of(bounds, "0");
    const Value high = entry_of(bounds, "1");
    const bool is_whole = low.kind() == Value::Kind::Integer && high.kind() == low.kind();
    return interval_form(low, high, entry_or(map, "value_type", is_whole ? "int" : "") == "int",
                         entry_of(map, "log_scale") == true);
  }
  const Value low = entry_of(map, "low");
  const Value high = entry_of(map, "high");
  if ((type == "int" || type == "float") && is_numeric(low) && is_numeric(high) &&
      has_only(map, {"type", "low", "high", "log", "step"})) {
    const Value step = entry_of(map, "step");
    const bool is_log = entry_of(map, "log") == true;
    return step.is_null() || is_log ? interval_form(low, high, type == "int", is_log)
                                    : steps_form(low, high, step, true);
  }
  return std::nullopt;
}

/// The map of Hydra's sweeper for Nevergrad: `{lower: 0.001, upper: 1, log: true}`. Its `init` and
/// `step` only steer that optimizer.
std::optional<Value> form_of_nevergrad(const Value& map) {
  if (!has_only(map, {"lower", "upper", "init", "step", "log", "integer"})) {
    return std::nullopt;
  }
  const Value low = bound_of(map, "lower");
  const Value high = bound_of(map, "upper");
  const bool is_integer = entry_of(map, "integer") == true;
  const bool is_log = entry_of(map, "log") == true;
  if (is_numeric(low) && is_numeric(high)) {
    return interval_form(low, high, is_integer, is_log);
  }
  // `{init: 0, step: 1}` alone may well be a model's own settings.
  const bool is_unbounded = is_numeric(bound_of(map, "init")) && (is_integer || is_log) &&
                            (low.is_null() || high.is_null());
  return is_unbounded ? std::optional(Value()) : std::nullopt;
}

/// Rounding to `q` can step over a bound. NNI then gives the bound, and Weights & Biases the
/// multiple beyond it. rung's forms give neither.
std::string loss_at_bounds(const Value& low, const Value& high, const Value& q, bool clips) {
  constexpr double slack = 1e-9;
  const double step = q.number().value_or(NAN);
  std::string lost;
  for (const auto& [bound, outwards] : {std::pair(low, -1.0), std::pair(high, 1.0)}) {
    const double steps = bound.number().value_or(NAN) / step;
    const double beyond = (std::round(steps) - steps) * outwards;
    if (beyond > slack && beyond < 0.5 - slack) {
      lost += (lost.empty() ? "never gives " : " or ") +
              to_string(clips ? bound : tidy_number(std::round(steps) * step));
    }
  }
  return lost.empty() ? lost : lost + ", unlike the original";
}

std::string own_loss(const Value& map) {
  if (map.find("values") != nullptr && map.find("probabilities") != nullptr) {
    return "drops the weights in 'probabilities'";
  }
  if (const Value type = entry_of(map, "_type"); type == "quniform" || type == "qloguniform") {
    return loss_at_bounds(entry_of(map, "_value/0"), entry_of(map, "_value/1"),
                          entry_of(map, "_value/2"), true);
  }
  const Value name = entry_of(map, "distribution");
  return name == "q_uniform" || name == "q_log_uniform_values"
             ? loss_at_bounds(bound_of(map, "min"), bound_of(map, "max"), entry_or(map, "q", 1),
                              false)
             : "";
}

}  // namespace

std::string respelling_loss(const Value& value) {
  std::string loss;
  const auto add = [&](const std::string& more) {
    if (loss.find(more) == std::string::npos) {
      loss += (loss.empty() ? "" : ", and ") + more;
    }
  };
  if (value.kind() == Value::Kind::Map) {
    add(own_loss(value));
    for (const Field& field : value.fields()) {
      add(respelling_loss(field.value));
    }
  } else if (value.kind() == Value::Kind::List) {
    for (const Value& item : value.items()) {
      add(respelling_loss(item));
    }
  }
  return loss;
}

bool is_foreign_range_key(std::string_view key) {
  return key == "_type" || key == "distribution" || key == "values" || key == "min" ||
         key == "type" || key == "lower" || key == "init";
}

std::optional<ForeignRange> foreign_range(const Value& value) {
  const auto of = [&](std::string_view tool, const std::optional<Value>& form) {
    return form ? std::optional(
                      ForeignRange{.tool = tool, .form = *form, .loss = respelling_loss(value)})
                : std::nullopt;
  };
  if (value.kind() == Value::Kind::Text) {
    return of("Hydra", form_of_hydra_sweep(value.text()));
  }
  if (value.kind() != Value::Kind::Map ||
      std::ranges::none_of(value.fields(), is_foreign_range_key, &Field::key)) {
    return std::nullopt;
  }
  const Value* type = value.find("_type");
  const Value* given = value.find("_value");
  if (type != nullptr && type->kind() == Value::Kind::Text && given != nullptr) {
    return of("NNI", form_of_nni(type->text(), *given));
  }
  if (value.find("lower") != nullptr || value.find("init") != nullptr) {
    return of("Hydra", form_of_nevergrad(value));
  }
  return value.find("type") != nullptr ? of("Hydra", form_of_hydra_map(value))
                                       : of("Weights & Biases", form_of_wandb(value));
}

std::string flow_spelling(const Value& form) {
  std::string parts;
  if (form.kind() == Value::Kind::List) {
    for (const Value& item : form.items()) {
      parts += (parts.empty() ? "" : ", ") + flow_spelling(item);
    }
    return '[' + parts + ']';
  }
  if (form.kind() != Value::Kind::Map) {
    return to_string(form);
  }
  for (const Field& field : form.fields()) {
    const bool is_plain = !field.key.empty() && std::ranges::all_of(field.key, [](char c) {
      return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '/' || c == '.';
    });
    parts += (parts.empty() ? "" : ", ") + (is_plain ? field.key : to_string(field.key)) + ": " +
             flow_spelling(field.value);
  }
  return '{' + parts + '}';
}

std::string describe_foreign_range(const ForeignRange& range) {
  return fmt::format("this is a range as {} writes it; {}", range.tool,
                     range.form.is_null()
                         ? "rung has none like it, and writes its own as {uniform: [0, 1]} or "
                           "{choice: [a, b]}"
                         : fmt::format("rung's spelling is {}{}", flow_spelling(range.form),
                                       range.loss.empty() ? "" : ", which " + range.loss));
}

}  // namespace rung::detail
