#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/searchers/cost_model.hpp"
#include "core/searchers/failure_regions.hpp"
#include "core/searchers/features.hpp"
#include "core/searchers/matern_process.hpp"

namespace rung::detail {

/// What a point is worth trying for: its expected improvement, less if it is likely to fail or to
/// be slow, and more if it is near the defaults.
struct Acquisition {
  MaternProcess losses;
  FailureRegions failures;
  CostModel costs;
  /// The power of the prior that is centred on the defaults (Hvarfner et al. 2022).
  double trust_in_defaults = 0;
};

/// Points of high worth, best first. It tries many, anywhere and around the `leaders`, and climbs
/// from the most promising.
std::vector<Point> promising_points(const Acquisition& acquisition, const UnitCube& cube,
                                    const Features& features, std::span<const Point> leaders,
                                    std::uint64_t seed);

}  // namespace rung::detail
