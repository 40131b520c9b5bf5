#include "cli/spec/method_options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "rung/detail/checks.hpp"
#include "rung/detail/suggest_names.hpp"
#include "rung/error.hpp"

namespace rung::spec {

Objective MethodOptions::read_objective() {
  std::string metric;
  std::string mode;
  std::string reward_attr;
  read("metric", metric);
  read("mode", mode);
  read("reward_attr", reward_attr);
  if (!reward_attr.empty()) {
    detail::require_option(metric.empty() && mode != "min", method_, "reward_attr", reward_attr,
                           "left out beside metric, or mode min");
    return maximize(reward_attr);
  }
  if (mode.empty() && !metric.empty()) {
    throw InputError(
        ErrorDetails{.key = "metric",
                     .value = metric,
                     .message = method_ + ": metric needs a mode beside it, min or max"});
  }
  detail::require_option(mode.empty() || mode == "min" || mode == "max", method_, "mode", mode,
                         "min or max");
  return metric.empty() ? Objective() : Objective{metric, mode == "min" ? Mode::Min : Mode::Max};
}

void MethodOptions::refuse_the_rest(const std::string& advice) const {
  for (const Field& option : given_.fields(method_ + "'s options")) {
    if (std::ranges::find(known_, option.key) == known_.end()) {
      throw InputError(ErrorDetails{
          .kind = ErrorKind::UnknownKey,
          .key = option.key,
          .value = option.value,
          .message = fmt::format("{} has no option '{}'", method_, option.key),
          .remedies = {{.text = advice.empty()
                                    ? detail::suggest_names(option.key, known_, "options")
                                    : advice}}});
    }
  }
}

}  // namespace rung::spec
