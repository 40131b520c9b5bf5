#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include "rung/result.hpp"

namespace rung {

enum class Mode { Min, Max };

/// A result field, and which way is better. An empty metric means that there is no objective.
// As a member its default is spelt `Objective()`: `{}` draws a false warning from GCC 12.
struct Objective {
  std::string metric = {};
  Mode mode = Mode::Min;

  bool empty() const { return metric.empty(); }

  /// The metric, signed so that higher is better; nothing if the result lacks it. It may be NaN,
  /// so compare scores with `outranks`.
  std::optional<double> score(const Result& result) const {
    const std::optional<double> value = result.number(metric);
    return value && mode == Mode::Min ? std::optional(-*value) : value;
  }

  friend bool operator==(const Objective&, const Objective&) = default;
};

inline Objective minimize(std::string metric) { return {std::move(metric), Mode::Min}; }
inline Objective maximize(std::string metric) { return {std::move(metric), Mode::Max}; }

/// Whether one score is strictly better than another. NaN is worse than every number.
inline bool outranks(double score, double other) {
  return score > other || (std::isnan(other) && !std::isnan(score));
}

}  // namespace rung
