#pragma once

#include <span>
#include <vector>

namespace rung::detail {

/// Finite losses, in the order given and ranked as they were, on a scale from 0 to 1 that no
/// outlier dominates. Those beyond a gap of a hundred times the spread of the rest, such as
/// penalties, keep only their order, and are placed next to the rest. If all are equal, all are 0.
std::vector<double> without_outliers(std::span<const double> losses);

}  // namespace rung::detail
