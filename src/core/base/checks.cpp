#include "rung/detail/checks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/refusals.hpp"
#include "core/text/strings.hpp"
#include "rung/error.hpp"

namespace rung::detail {

void require(bool holds, std::string_view field, const Value& value, std::string_view need) {
  if (!holds) {
    const bool is_path = field.find(' ') == std::string_view::npos;
    throw InputError(ErrorDetails{.kind = ErrorKind::BadValue,
                                  .key = std::string(is_path ? field : ""),
                                  .value = value,
                                  .message = std::string(is_path ? "" : field),
                                  .predicate = "is " + brief(value),
                                  .remedies = {{.text = fmt::format("it must be {}", need)}}});
  }
}

void require_option(bool holds, std::string_view method, std::string_view option,
                    const Value& value, std::string_view need) {
  if (!holds) {
    throw InputError(
        ErrorDetails{.kind = ErrorKind::BadValue,
                     .key = std::string(option),
                     .value = value,
                     .message = fmt::format("{}: {} is {}", method, option, brief(value)),
                     .remedies = {{.text = fmt::format("it must be {}", need)}}});
  }
}

Objective choose_objective(std::string_view method, const Objective& own,
                           const Objective& experiment) {
  if (own.empty() && experiment.empty()) {
    throw InputError(no_objective({.message = fmt::format("{} needs an objective", method)}));
  }
  if (own.empty() || (own.metric == experiment.metric && own.mode == experiment.mode &&
                      own.scope <= experiment.scope)) {
    return experiment;
  }
  require_option(own.scope == Scope::Last, method, "objective", describe(own),
                 "the experiment's objective too, for its scope to be best");
  return own;
}

bool is_infeasible(const TrialInfo& trial, const Result& result,
                   const std::vector<Constraint>& constraints) {
  return std::ranges::any_of(constraints, [&](const Constraint& each) {
    const std::optional<double> now = each.violation(result);
    return (now ? now : each.violation(trial.outcome())) > 0.0;
  });
}

Value describe(const Objective& objective) {
  if (objective.empty()) {
    return {};
  }
  Value described{{"metric", objective.metric},
                  {"mode", objective.mode == Mode::Min ? "min" : "max"}};
  if (objective.scope == Scope::Best) {
    described.set("scope", "best");
  }
  return described;
}

}  // namespace rung::detail
