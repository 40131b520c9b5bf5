#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "rl/environments/control_task.hpp"

namespace rung::rl::detail {

/// A rod of unit mass and length, to be swung up by a weak motor. The state is its angle from
/// upright, which is never wrapped, and its rate.
class Pendulum final : public ControlTask<2> {
 public:
  struct Options {
    double gravity = 0;
    /// Version 0 turns the rod first and limits its rate afterwards.
    bool turns_before_limit = false;
  };

  explicit Pendulum(Options options) : options_(options) {}

  EnvironmentSpec spec() const override {
    return {.observations = symmetric_box({1, 1, top_rate}),
            .actions = continuous({-top_torque}, {top_torque}),
            .time_limit = 200,
            .steps_per_second = 1 / seconds};
  }

  void reset(std::span<float> observation, Random& random) override {
    state_ = {draw_within(pi, random), draw_within(1, random)};
    observe(observation);
  }

  Outcome step(Action action, std::span<float> observation, Random& /*random*/) override {
    auto& [angle, rate] = state_;
    const double torque = std::clamp<double>(action[0], -top_torque, top_torque);
    const double tilt = wrapped(angle);
    const double cost = tilt * tilt + 0.1 * rate * rate + 0.001 * torque * torque;

    const double free_rate =
        rate + seconds * (torque + options_.gravity / 2 * std::sin(angle)) / inertia;
    rate = std::clamp<double>(free_rate, -top_rate, top_rate);
    angle += seconds * (options_.turns_before_limit ? free_rate : rate);
    observe(observation);
    return {.reward = -cost};
  }

  Image render() override {
    Canvas canvas({}, 1.25);
    canvas.stroke({}, {-std::sin(state_[0]), std::cos(state_[0])}, 0.16, Canvas::orange);
    canvas.stroke({}, {}, 0.08, Canvas::ink);
    return canvas.image();
  }

 private:
  static constexpr double seconds = 0.05;
  static constexpr double inertia = 1.0 / 3;
  static constexpr double top_rate = 8;
  static constexpr double top_torque = 2;

  void observe(std::span<float> observation) const {
    const auto [angle, rate] = state_;
    show(std::array{std::cos(angle), std::sin(angle), rate}, observation);
  }

  Options options_;
};

}  // namespace rung::rl::detail
