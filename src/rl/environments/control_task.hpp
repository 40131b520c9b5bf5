#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "rl/environments/canvas.hpp"
#include "rung/error.hpp"
#include "rung/rl/environment.hpp"

namespace rung::rl::detail {

/// An environment whose whole state is a few reals.
template <std::size_t Size>
class ControlTask : public Environment {
 public:
  Value save() const final { return Value::list(Value::List(state_.begin(), state_.end())); }

  // NaN is let through, because a NaN action leads to it.
  void restore(const Value& state) final {
    const auto numbers = state.as<std::vector<double>>("the environment's saved state");
    if (numbers.size() != Size) {
      throw InputError(fmt::format(
          "the environment's saved state has {} numbers, not {}; another environment saved it",
          numbers.size(), Size));
    }
    std::ranges::copy(numbers, state_.begin());
  }

 protected:
  using State = std::array<double, Size>;

  static constexpr double pi = std::numbers::pi;

  static Box symmetric_box(std::vector<float> high) {
    std::vector<float> low(high.size());
    std::ranges::transform(high, low.begin(), [](float bound) { return -bound; });
    return box(std::move(low), std::move(high));
  }

  static double draw_within(double reach, Random& random) {
    return reach * (2 * random.uniform() - 1);
  }

  /// The same angle in [-pi, pi).
  static double wrapped(double angle) {
    return angle - 2 * pi * std::floor((angle + pi) / (2 * pi));
  }

  static int checked_choice(Action action, int choices) {
    if (!(action[0] >= 0 && action[0] < static_cast<float>(choices))) {
      throw InputError(fmt::format("the action is {}; it must be from 0 to {}",
                                   to_string(Value(action[0])), choices - 1));
    }
    return action.index();
  }

  template <std::size_t Count>
  static void show(const std::array<double, Count>& values, std::span<float> observation) {
    for (std::size_t i = 0; i < Count; ++i) {
      observation[i] = static_cast<float>(values[i]);
    }
  }

  State state_ = {};
};

}  // namespace rung::rl::detail
