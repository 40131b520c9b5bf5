#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/searchers/history.hpp"

namespace rung::detail {

/// The places of `count` good trials under several objectives: whole Pareto fronts while they fit,
/// then those of the next that lie furthest apart, then the best of those that are not comparable.
/// The seed breaks ties. Trials that are the worst on every objective are left out.
std::vector<std::size_t> choose_by_fronts(const History& history, std::size_t count,
                                          std::uint64_t seed);

}  // namespace rung::detail
