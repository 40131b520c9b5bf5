#pragma once

#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include "rung/result.hpp"

namespace rung {

enum class Mode { Min, Max };

/// Which of a trial's values of the metric is its score.
enum class Scope {
  Last,
  /// For models that overfit. A trial that can save keeps a checkpoint of that step.
  Best,
};

/// A result field, and which way is better. An empty metric means that there is no objective.
// As a member its default is spelt `Objective()`: `{}` draws a false warning from GCC 12.
struct Objective {
  std::string metric = {};
  Mode mode = Mode::Min;
  Scope scope = Scope::Last;

  bool empty() const { return metric.empty(); }

  /// The metric, signed so that higher is better; nothing if the result lacks it. It is NaN for a
  /// metric that is NaN or infinite, so compare scores with `outranks`.
  std::optional<double> score(const Result& result) const {
    const std::optional<double> value = result.number(metric);
    return value ? std::optional(score_of(*value)) : std::nullopt;
  }

  double score_of(double value) const {
    if (!std::isfinite(value)) {
      return std::numeric_limits<double>::quiet_NaN();
    }
    return mode == Mode::Min ? -value : value;
  }

  friend bool operator==(const Objective&, const Objective&) = default;
};

inline Objective minimize(std::string metric, Scope scope = Scope::Last) {
  return {std::move(metric), Mode::Min, scope};
}
inline Objective maximize(std::string metric, Scope scope = Scope::Last) {
  return {std::move(metric), Mode::Max, scope};
}

/// Bounds, both included, on a result field.
struct Constraint {
  std::string metric = {};
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  /// How far outside the field is, which for NaN is infinitely far; nothing if it is missing.
  std::optional<double> violation(const Result& result) const {
    const std::optional<double> value = result.number(metric);
    return value ? std::optional(violation_of(*value)) : std::nullopt;
  }

  double violation_of(double value) const {
    if (std::isnan(value)) {
      return std::numeric_limits<double>::infinity();
    }
    if (value < low) {
      return low - value;
    }
    return value > high ? value - high : 0;
  }

  friend bool operator==(const Constraint&, const Constraint&) = default;
};

inline Constraint at_least(std::string metric, double low) {
  return {.metric = std::move(metric), .low = low};
}
inline Constraint at_most(std::string metric, double high) {
  return {.metric = std::move(metric), .high = high};
}

/// Whether one score is strictly better than another. NaN is worse than every number.
inline bool outranks(double score, double other) {
  return score > other || (std::isnan(other) && !std::isnan(score));
}

}  // namespace rung
