#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "rl/training/replay_buffer.hpp"

namespace rung::rl::detail {

/// reward + discount * Q(next, best). `choosing` picks the best action and `valuing` prices it:
/// double Q learning takes them from different networks, so that noise is not mistaken for value.
inline void work_out_targets(const Transitions& drawn, std::span<const float> choosing,
                             std::span<const float> valuing, std::vector<float>& targets) {
  targets.resize(drawn.rewards.size());
  const std::size_t choices = valuing.size() / targets.size();
  for (std::size_t row = 0; row < targets.size(); ++row) {
    const std::span options = choosing.subspan(row * choices, choices);
    const auto best = static_cast<std::size_t>(std::ranges::max_element(options) - options.begin());
    targets[row] = drawn.rewards[row] + drawn.discounts[row] * valuing[row * choices + best];
  }
}

}  // namespace rung::rl::detail
