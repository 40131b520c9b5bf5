#include "rung/detail/checks.hpp"

#include "rung/error.hpp"
#include "text/strings.hpp"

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
  return own.empty() ? experiment : own;
}

double count_halvings(const std::string& method, double grace_period, double max_t, double factor) {
  require(grace_period > 0, method + ": grace_period", grace_period, "above 0");
  require(max_t >= grace_period && std::isfinite(max_t), method + ": max_t", max_t,
          "finite and at least grace_period");
  require(factor > 1, method + ": reduction_factor", factor, "above 1");
  const double powers = (std::log(max_t) - std::log(grace_period)) / std::log(factor);
  require(powers < 1000, method + ": reduction_factor", factor,
          "large enough to give at most 1000 rungs");
  return powers;
}

Value describe(const Objective& objective) {
  if (objective.empty()) {
    return {};
  }
  return {{"metric", objective.metric}, {"mode", objective.mode == Mode::Min ? "min" : "max"}};
}

}  // namespace rung::detail
