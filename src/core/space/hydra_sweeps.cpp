#include "core/space/hydra_sweeps.hpp"

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "core/space/range_forms.hpp"
#include "core/text/numbers.hpp"

namespace rung::detail {
namespace {

using Terms = std::vector<std::string_view>;

constexpr int deepest_sweep = 8;

std::string_view without_blanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\n") + 1);
}

/// Splits at the commas outside brackets and quotes. Empty if those do not pair up.
Terms split_terms(std::string_view text) {
  Terms terms;
  std::size_t start = 0;
  int depth = 0;
  char quote = 0;
  for (std::size_t i = 0; i < text.size() && depth >= 0; ++i) {
    const char c = text[i];
    if (quote != 0) {
      quote = c == quote ? '\0' : quote;
    } else if (c == '\'' || c == '"') {
      quote = c;
    } else if (c == '(' || c == '[' || c == '{') {
      ++depth;
    } else if (c == ')' || c == ']' || c == '}') {
      --depth;
    } else if (c == ',' && depth == 0) {
      terms.push_back(without_blanks(text.substr(start, i - start)));
      start = i + 1;
    }
  }
  terms.push_back(without_blanks(text.substr(start)));
  return depth == 0 && quote == 0 ? terms : Terms();
}

Value value_of_term(std::string_view term, int depth) {
  if (const std::optional<std::int64_t> integer = parse_number<std::int64_t>(term)) {
    return *integer;
  }
  if (const std::optional<double> real = parse_number<double>(term)) {
    return *real;
  }
  if (term == "true" || term == "True" || term == "false" || term == "False") {
    return term == "true" || term == "True";
  }
  if (term == "null") {
    return {};
  }
  const std::string_view inner = term.size() < 2 ? term : term.substr(1, term.size() - 2);
  if (term.starts_with('[') && term.ends_with(']') && depth < deepest_sweep) {
    Value::List items;
    for (const std::string_view item : inner.empty() ? Terms() : split_terms(inner)) {
      items.push_back(value_of_term(item, depth + 1));
    }
    return items;
  }
  return term.starts_with('\'') || term.starts_with('"') ? inner : term;
}

/// What the calls around a sweep say of it.
struct SweepMarks {
  bool is_log = false;
  bool is_integer = false;
};

/// The start, the end and the step, which may be named. Empty unless all are numbers.
Value::List bounds_in(const Terms& terms) {
  Value::List bounds(3);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const std::size_t equals = terms[i].find('=');
    const std::string_view name = without_blanks(terms[i].substr(0, equals));
    std::size_t position = i;
    if (name == "start" || name == "step") {
      position = name == "start" ? 0 : 2;
    } else if (name == "stop" || name == "end") {
      position = 1;
    }
    const Value bound = value_of_term(without_blanks(terms[i].substr(equals + 1)), 0);
    if (position >= bounds.size() || !is_numeric(bound)) {
      return {};
    }
    bounds[position] = bound;
  }
  return bounds;
}

std::optional<Value> form_of_bounds(std::string_view name, const Terms& terms, SweepMarks marks) {
  const Value::List bounds = bounds_in(terms);
  if (bounds.empty()) {
    return std::nullopt;
  }
  if (name == "interval") {
    return interval_form(bounds[0], bounds[1], marks.is_integer, marks.is_log);
  }
  const bool has_both = !bounds[0].is_null() && !bounds[1].is_null();
  const Value start = has_both ? bounds[0] : Value(0);
  const Value& stop = bounds[1].is_null() ? bounds[0] : bounds[1];
  return marks.is_log ? distribution_form("lograndint", {start, stop})
                      : steps_form(start, stop, bounds[2].is_null() ? 1 : bounds[2], false);
}

/// Orion's `choices(a, b)` and `choices([a, b])`. rung has nothing like its map of weights.
Value form_of_orion_choices(const Terms& terms) {
  Value::List options;
  for (const std::string_view term : terms) {
    if (!term.starts_with("default_value=")) {
      options.push_back(value_of_term(term, 0));
    }
  }
  if (options.size() == 1 && options[0].kind() == Value::Kind::List) {
    options = Value::List(options[0].items());
  }
  return options.empty() || terms[0].starts_with('{') ? Value() : Value{{"choice", options}};
}

/// Orion's `loguniform(1, 64, discrete=True)` and the like. Nothing unless it has two numbers.
std::optional<Value> form_of_orion_prior(std::string_view name, const Terms& terms) {
  Value::List numbers(2);
  bool is_discrete = false;
  bool has_shape = false;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const std::size_t equals = terms[i].find('=');
    const bool is_named = equals != std::string_view::npos;
    const std::string_view key = is_named ? without_blanks(terms[i].substr(0, equals)) : "";
    const Value given = value_of_term(without_blanks(terms[i].substr(equals + 1)), 0);
    if (key == "low" || key == "loc" || (!is_named && i == 0)) {
      numbers[0] = given;
    } else if (key == "high" || key == "scale" || (!is_named && i == 1)) {
      numbers[1] = given;
    }
    is_discrete = is_discrete || (key == "discrete" && given == true);
    has_shape = has_shape || (key == "shape" && given != "None");
  }
  if (!std::ranges::all_of(numbers, is_numeric)) {
    return std::nullopt;
  }
  if (has_shape || name == "fidelity") {
    return Value();
  }
  if (name == "normal" || name == "gaussian") {
    return is_discrete ? distribution_form("qrandn", {numbers[0], numbers[1], 1})
                       : distribution_form("randn", numbers);
  }
  return name == "randint"
             ? distribution_form("randint", numbers)
             : interval_form(numbers[0], numbers[1], is_discrete, name == "loguniform");
}

std::optional<Value> form_of_call(std::string_view text, SweepMarks marks, int depth) {
  const std::size_t open = text.find('(');
  if (open == std::string_view::npos || !text.ends_with(')') || depth > deepest_sweep) {
    return std::nullopt;
  }
  const std::string_view name = text.substr(0, open);
  const Terms terms = split_terms(text.substr(open + 1, text.size() - open - 2));
  if (terms.empty() || terms[0].empty()) {
    return std::nullopt;
  }
  if (name == "interval" || name == "range") {
    return form_of_bounds(name, terms, marks);
  }
  if (name == "choice") {
    Value::List options;
    for (const std::string_view term : terms) {
      options.push_back(value_of_term(term, 0));
    }
    return Value{{"choice", options}};
  }
  if (name == "choices") {
    return form_of_orion_choices(terms);
  }
  if (name == "uniform" || name == "loguniform" || name == "randint" || name == "normal" ||
      name == "gaussian" || name == "fidelity") {
    return form_of_orion_prior(name, terms);
  }
  if (name == "tag") {
    marks.is_log = marks.is_log || std::ranges::count(terms, "log") > 0;
    return form_of_call(terms.back(), marks, depth + 1);
  }
  if (name == "int" || name == "float" || name == "sort" || name == "shuffle") {
    marks.is_integer = marks.is_integer || name == "int";
    return form_of_call(terms[0], marks, depth + 1);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Value> form_of_hydra_sweep(std::string_view text) {
  return form_of_call(without_blanks(text), {}, 0);
}

}  // namespace rung::detail
