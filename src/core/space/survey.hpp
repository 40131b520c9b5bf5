#pragma once

#include <vector>

#include "rung/config.hpp"
#include "rung/space.hpp"

namespace rung::detail {

/// Configs that stand for an experiment's trials, always the same ones and each once: every point,
/// filled in, and a few hundred of the space at most. Among those are all combinations of a small
/// grid, and each option of a grid or a choice that has not too many.
std::vector<Config> survey(const Space& space, const std::vector<Config>& points);

}  // namespace rung::detail
