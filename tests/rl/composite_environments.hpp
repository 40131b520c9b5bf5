#pragma once

#include <algorithm>
#include <cmath>

#include "rung/rl/environment.hpp"

namespace rung::rl::detail::rig {

/// It shows 0 or 1 for one step. Each part of the action earns up to 1 for following that.
class Console : public Environment {
 public:
  EnvironmentSpec spec() const override {
    return {.observations = box({0}, {1}),
            .actions = action_tuple({discrete(3), continuous({10}, {14}), multi_discrete({2, 4})})};
  }

  void reset(std::span<float> observation, Random& random) override {
    cue_ = static_cast<int>(random.below(2));
    observation[0] = static_cast<float>(cue_);
  }

  Outcome step(Action action, std::span<float> observation, Random& /*random*/) override {
    observation[0] = 0;
    const int hits = static_cast<int>(action.index(0) == 2 * cue_) +
                     static_cast<int>(action.index(2) == 1 - cue_) +
                     static_cast<int>(action.index(3) == 1 + 2 * cue_);
    return {.reward = hits + 1 - std::abs(action[1] - (11.0 + 2 * cue_)) / 2, .terminated = true};
  }

 private:
  int cue_ = 0;
};

/// A picture between two numbers, for one step. The choice that pays 1 has a bit from the picture,
/// and one from the last number.
class Lookout : public Environment {
 public:
  EnvironmentSpec spec() const override {
    return {.observations = observation_tuple({box({0}, {1}), pixels({6, 6, 3}), box({-1}, {1})}),
            .actions = discrete(4)};
  }

  void reset(std::span<float> observation, Random& random) override {
    answer_ = static_cast<int>(random.below(4));
    std::ranges::fill(observation, 0.0F);
    std::ranges::fill(observation.subspan(answer_ < 2 ? 1 : 55, 54), 255.0F);
    observation.back() = answer_ % 2 == 0 ? -1 : 1;
  }

  Outcome step(Action action, std::span<float> observation, Random& /*random*/) override {
    std::ranges::fill(observation, 0.0F);
    return {.reward = action.index() == answer_ ? 1.0 : 0.0, .terminated = true};
  }

 private:
  int answer_ = 0;
};

/// Its picture is in reals below their bounds, which bytes would clamp to black.
class DarkLookout : public Lookout {
 public:
  EnvironmentSpec spec() const override {
    EnvironmentSpec spaces = Lookout::spec();
    spaces.observations.insets[0].has_reals = true;
    return spaces;
  }

  void reset(std::span<float> observation, Random& random) override {
    Lookout::reset(observation, random);
    for (float& level : observation.subspan(1, 108)) {
      level = -level;
    }
  }
};

}  // namespace rung::rl::detail::rig
