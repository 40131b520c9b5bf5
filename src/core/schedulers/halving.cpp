#include "rung/detail/halving.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text/strings.hpp"
#include "rung/detail/checks.hpp"

namespace rung::detail {
namespace {

constexpr int most_rungs = 1000;

/// Whether a stop criterion is sure to end a trial: a count always grows, but a score may not.
bool bounds_a_count(const MethodContext& context, const std::string& time_attr) {
  constexpr std::array counts{"training_iteration", "timesteps_total", "episodes_total",
                              "time_total_s"};
  const auto is_bounded = [&](const std::string& key) {
    return context.stop_at_least.contains(key);
  };
  return is_bounded(time_attr) || std::ranges::any_of(counts, is_bounded);
}

}  // namespace

double count_halvings(const std::string& method, double grace_period, double max_t, double factor) {
  require_option(grace_period > 0, method, "grace_period", grace_period, "above 0");
  require_option(max_t >= grace_period && std::isfinite(max_t), method, "max_t", max_t,
                 "finite and at least grace_period");
  require_option(factor > 1, method, "reduction_factor", factor, "above 1");
  const double powers = (std::log(max_t) - std::log(grace_period)) / std::log(factor);
  require_option(powers < most_rungs, method, "reduction_factor", factor,
                 "large enough to give at most 1000 rungs");
  return powers;
}

std::vector<double> milestones_of(double grace_period, double max_t, double factor) {
  const double last = std::isfinite(max_t) ? max_t : 1e18;
  std::vector<double> milestones;
  for (int rung = 0; rung < most_rungs && grace_period * std::pow(factor, rung) <= last; ++rung) {
    milestones.push_back(grace_period * std::pow(factor, rung));
  }
  return milestones;
}

void TimeLimit::setup(const MethodContext& context, const std::string& time_attr) {
  constexpr double none = std::numeric_limits<double>::infinity();
  if (is_given_) {
    return;
  }
  if (const Value* stored = context.stored_settings.find("max_t")) {
    value_ = stored->number().value_or(none);
  } else if (context.trials_end || bounds_a_count(context, time_attr)) {
    value_ = none;
  }
}

std::optional<std::string> TimeLimit::warning(const std::string& method,
                                              const std::string& time_attr) const {
  if (is_given_ || !has_cut_) {
    return std::nullopt;
  }
  return fmt::format(
      "{} stopped its best trials at {} {}, as the experiment began without max_t; set it, or a "
      "stop criterion on {}",
      method, time_attr, significant(value_, 6), time_attr);
}

std::string no_rung_warning(const std::string& method, const std::string& time_attr) {
  return fmt::format(
      "{} could stop no trial early, as none went past its first rung in {}; lower grace_period, "
      "or give another time_attr",
      method, time_attr);
}

}  // namespace rung::detail
