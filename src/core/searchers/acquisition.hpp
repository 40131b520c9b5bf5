#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/searchers/features.hpp"
#include "core/searchers/matern_process.hpp"

namespace rung::detail {

/// Points of high expected improvement, best first. It tries many, anywhere and around the
/// `leaders`, and climbs from the most promising.
std::vector<Point> promising_points(const MaternProcess& process, const UnitCube& cube,
                                    const Features& features, std::span<const Point> leaders,
                                    std::uint64_t seed);

}  // namespace rung::detail
