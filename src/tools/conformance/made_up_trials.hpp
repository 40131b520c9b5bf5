#pragma once

#include <cstdint>

#include "core/engine/simulation.hpp"

namespace rung::detail {

/// What goes wrong, for about one trial in four each.
struct Troubles {
  /// Some fail once, and some at every attempt; some of either before their first report.
  bool failures = false;
  /// NaN or an infinity from some step on.
  bool divergence = false;
  /// The metric is in some results only, or in none.
  bool missing_metric = false;
};

/// Noisy learning curves whose height depends on the config. A step depends on nothing that a kill
/// changes, so a repeated one comes out the same.
Workload made_up_trials(Objective objective, std::int64_t steps, Troubles troubles);

/// Every kind of parameter, nested and conditional.
Space mixed_space();

}  // namespace rung::detail
