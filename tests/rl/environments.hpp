#pragma once

#include <atomic>
#include <cmath>

#include "rung/config.hpp"
#include "rung/rl/environment.hpp"

namespace rung::rl::detail::rig {

/// Always looks the same and pays `reward`, for five steps. Then it terminates, or is cut off.
class Steady final : public Environment {
 public:
  explicit Steady(const Config& options)
      : terminates_(options.get_or("terminates", false)), reward_(options.get_or("reward", 1.0)) {}

  EnvironmentSpec spec() const override {
    return {.observations = unbounded(1), .actions = discrete(2), .time_limit = 5};
  }

  void reset(std::span<float> observation, Random& /*random*/) override {
    observation[0] = 1;
    steps_ = 0;
  }

  Outcome step(Action /*action*/, std::span<float> observation, Random& /*random*/) override {
    observation[0] = 1;
    return {.reward = reward_, .terminated = terminates_ && ++steps_ == 5};
  }

 private:
  bool terminates_;
  double reward_;
  int steps_ = 0;
};

/// A noisy walk that cannot save itself. If it `drifts`, its episodes never repeat.
class Walk final : public Environment {
 public:
  explicit Walk(const Config& options) : drifts_(options.get_or("drifts", false)) {}

  EnvironmentSpec spec() const override {
    return {.observations = unbounded(1), .actions = continuous({-2}, {2}), .time_limit = 25};
  }

  void reset(std::span<float> observation, Random& random) override {
    static std::atomic<int> resets = 0;
    observation[0] = place_ = static_cast<float>(random.normal() + (drifts_ ? ++resets : 0));
  }

  Outcome step(Action action, std::span<float> observation, Random& random) override {
    observation[0] = place_ += action[0] + static_cast<float>(random.normal());
    return {.reward = -std::abs(place_)};
  }

 private:
  bool drifts_;
  float place_ = 0;
};

/// Pays the size of the action, which must be within `reach`. If `lazy`, it writes only in `reset`.
class Lever final : public Environment {
 public:
  explicit Lever(const Config& options)
      : reach_(options.get_or("reach", 5.0F)), is_lazy_(options.get_or("lazy", false)) {}

  EnvironmentSpec spec() const override {
    return {unbounded(1), continuous({-reach_}, {reach_}), 1};
  }
  void reset(std::span<float> observation, Random& /*random*/) override { observation[0] = 0; }

  Outcome step(Action action, std::span<float> observation, Random& /*random*/) override {
    if (!is_lazy_) {
      observation[0] = 0;
    }
    return {.reward = std::abs(action[0])};
  }

 private:
  float reach_;
  bool is_lazy_;
};

}  // namespace rung::rl::detail::rig
