#pragma once

#include <cstdint>
#include <span>
#include <string>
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

/// `marks` are costs, in rising order. The input has been checked.
Replayed replay_curves(const AnyScheduler& scheduler, std::span<const RecordedConfig> configs,
                       const SimulationOptions& options, std::span<const double> marks,
                       std::uint64_t seed);

}  // namespace rung::detail
