#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/simulate/curve_source.hpp"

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

/// The result fields that the scheduler and the options say that they need.
std::vector<std::string> keys_named_by(const AnyScheduler& scheduler,
                                       const SimulationOptions& options);

/// How a trial fares that follows a curve to its end.
struct CurveEnding {
  /// NaN if it has none.
  double metric = 0;
  std::optional<double> usable_score = {};
};

/// Has one entry for each curve.
using CurveEndings = std::vector<CurveEnding>;

CurveEndings endings_of(const CurveSource& source, const SimulationOptions& options);

/// `marks` are costs, in rising order. The input has been checked.
Replayed replay_curves(const AnyScheduler& scheduler, const CurveSource& source,
                       const CurveEndings& endings, const SimulationOptions& options,
                       std::span<const double> marks, std::uint64_t seed);

}  // namespace rung::detail
