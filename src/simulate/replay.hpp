#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "rung/simulate.hpp"

namespace rung::detail {

/// How one simulated run went. What it has none of is NaN.
struct Replayed {
  double best = 0;
  double held_out = 0;
  double cost = 0;
  double full_cost = 0;
  double seconds = 0;
  bool has_kept_best = false;
  double cut_short = 0;
  /// The best at each of the marks that it got to.
  std::vector<double> trace = {};
  std::vector<std::string> warnings = {};
};

/// How a trial fares that follows a curve to its end.
struct CurveEnding {
  /// NaN if it has none.
  double metric = 0;
  std::optional<double> usable_score = {};
};

using CurveEndings = std::unordered_map<const Curve*, CurveEnding>;

CurveEndings endings_of(std::span<const RecordedConfig> configs, const SimulationOptions& options);

/// `marks` are costs, in rising order. The input has been checked.
Replayed replay_curves(const AnyScheduler& scheduler, std::span<const RecordedConfig> configs,
                       const CurveEndings& endings, const SimulationOptions& options,
                       std::span<const double> marks, std::uint64_t seed);

}  // namespace rung::detail
