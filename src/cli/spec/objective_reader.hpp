#pragma once

#include <array>
#include <string_view>

#include "cli/spec/setting.hpp"
#include "rung/objective.hpp"

namespace rung::spec {

/// The options of a scheduler or searcher that give an objective.
inline constexpr std::array<std::string_view, 3> objective_options{"metric", "mode", "reward_attr"};

/// Whether it is one of RLlib's names for the mean reward, for which higher is known to be better.
bool is_mean_reward(std::string_view metric);

/// What `metric` and `mode` say. What they leave open comes from `objectives`, from the options of
/// the scheduler or the searcher, where Ray's users put it, and then, for an RLlib experiment, is
/// the mean reward.
Objective read_objective(const Settings& settings);

}  // namespace rung::spec
