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

Value describe(const Objective& objective) {
  if (objective.empty()) {
    return {};
  }
  return {{"metric", objective.metric}, {"mode", objective.mode == Mode::Min ? "min" : "max"}};
}

}  // namespace rung::detail
