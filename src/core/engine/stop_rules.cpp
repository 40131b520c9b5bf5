#include "core/engine/stop_rules.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>

#include "core/base/result_access.hpp"

namespace rung::detail {

StopRules::StopRules(const StopOptions& options, const Objective& objective) : options_(options) {
  if (options.plateau) {
    plateau_metric_ = options.plateau->metric.empty() ? objective.metric : options.plateau->metric;
  }
}

std::optional<StopReason> StopRules::check(const TrialInfo& trial, const Result& result,
                                           bool is_new_step) const {
  if (stamp_of(result).done) {
    return StopReason::Completed;
  }
  if (meets_threshold(result)) {
    return StopReason::Threshold;
  }
  if (is_new_step && options_.when && options_.when(trial, result)) {
    return StopReason::Predicate;
  }
  if (is_new_step && options_.plateau && is_on_plateau(*options_.plateau, trial.id, result)) {
    return StopReason::Plateau;
  }
  return std::nullopt;
}

bool StopRules::meets_threshold(const Result& result) const {
  const auto any = [&](const auto& thresholds, auto meets) {
    return std::ranges::any_of(thresholds, [&](const auto& threshold) {
      const std::optional<double> value = result.number(threshold.first);
      return value && meets(*value, threshold.second);
    });
  };
  return any(options_.at_least, std::greater_equal()) || any(options_.below, std::less());
}

bool StopRules::is_on_plateau(const Plateau& plateau, TrialId trial, const Result& result) const {
  const std::optional<double> latest = result.number(plateau_metric_);
  const auto window = windows_.find(trial);
  if (!latest || window == windows_.end() ||
      window->second.seen + 1 < std::max(plateau.window, plateau.grace_period)) {
    return false;
  }
  // Offsets from the latest value are exactly zero on a flat curve, whatever its height.
  double sum = 0;
  double squares = 0;
  for (const double value : window->second.recent) {
    sum += value - *latest;
    squares += (value - *latest) * (value - *latest);
  }
  const double mean = sum / plateau.window;
  return (squares / plateau.window) - (mean * mean) <= plateau.tolerance * plateau.tolerance;
}

void StopRules::remember(TrialId trial, const Result& result) {
  if (!options_.plateau) {
    return;
  }
  if (const std::optional<double> value = result.number(plateau_metric_)) {
    Window& window = windows_[trial];
    ++window.seen;
    window.recent.push_back(*value);
    if (std::ssize(window.recent) >= options_.plateau->window) {
      window.recent.pop_front();
    }
  }
}

}  // namespace rung::detail
