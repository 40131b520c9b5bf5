#include "rung/detail/checks.hpp"

#include <algorithm>

#include "core/text/strings.hpp"
#include "rung/error.hpp"

namespace rung::detail {

void require(bool holds, std::string_view field, const Value& value, std::string_view need) {
  if (!holds) {
    throw InputError(std::string(field) + " is " + brief(value) + "; it must be " +
                     std::string(need));
  }
}

Objective choose_objective(std::string_view method, const Objective& own,
                           const Objective& experiment) {
  if (own.empty() && experiment.empty()) {
    throw InputError(std::string(method) +
                     " needs an objective; give the experiment a metric and a mode, for example "
                     "objective = minimize(\"loss\")");
  }
  if (own.empty() || (own.metric == experiment.metric && own.mode == experiment.mode &&
                      own.scope <= experiment.scope)) {
    return experiment;
  }
  require(own.scope == Scope::Last, std::string(method) + ": objective", describe(own),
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
