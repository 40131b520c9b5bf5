#pragma once

#include <algorithm>
#include <cmath>

#include "rl/environments/control_task.hpp"

namespace rung::rl::detail {

/// A car too weak to drive straight out of a valley. The state is its position and its speed.
class CarInValley : public ControlTask<2> {
 public:
  /// The goal counts only when it is passed at `goal_speed` or faster.
  explicit CarInValley(double goal_speed) : goal_speed_(goal_speed) {}

  void reset(std::span<float> observation, Random& random) final {
    state_ = {-0.5 + draw_within(0.1, random), 0};
    show(state_, observation);
  }

  Image render() final {
    const auto ground = [](double x) { return Canvas::Point{x, 0.45 * std::sin(3 * x)}; };
    constexpr int pieces = 60;
    constexpr double width = (right_end - left_wall) / pieces;
    Canvas canvas({-0.3, 0.1}, 0.95);
    for (int i = 0; i < pieces; ++i) {
      canvas.stroke(ground(left_wall + i * width), ground(left_wall + (i + 1) * width), 0.015,
                    Canvas::ink);
    }
    canvas.stroke(ground(0.5), {0.5, ground(0.5).y + 0.15}, 0.02, Canvas::orange);
    canvas.stroke(ground(state_[0] - 0.02), ground(state_[0] + 0.02), 0.09, Canvas::blue);
    return canvas.image();
  }

 protected:
  static Box observations() {
    return box({static_cast<float>(left_wall), static_cast<float>(-top_speed)},
               {static_cast<float>(right_end), static_cast<float>(top_speed)});
  }

  void drive(double thrust, std::span<float> observation) {
    auto& [position, speed] = state_;
    const double downhill = -0.0025 * std::cos(3 * position);
    speed = std::clamp(speed + (thrust + downhill), -top_speed, top_speed);
    position = std::clamp(position + speed, left_wall, right_end);
    if (position <= left_wall) {
      speed = std::max(speed, 0.0);
    }
    show(state_, observation);
  }

  bool has_passed(double goal) const {
    const auto [position, speed] = state_;
    return position >= goal && speed >= goal_speed_;
  }

 private:
  static constexpr double left_wall = -1.2;
  static constexpr double right_end = 0.6;
  static constexpr double top_speed = 0.07;

  double goal_speed_;
};

class MountainCar final : public CarInValley {
 public:
  using CarInValley::CarInValley;

  EnvironmentSpec spec() const override {
    return {.observations = observations(), .actions = discrete(3), .time_limit = 200};
  }

  Outcome step(Action action, std::span<float> observation, Random& /*random*/) override {
    drive(0.001 * (checked_choice(action, 3) - 1), observation);
    return {.reward = -1, .terminated = has_passed(0.5)};
  }
};

class ContinuousMountainCar final : public CarInValley {
 public:
  using CarInValley::CarInValley;

  EnvironmentSpec spec() const override {
    return {.observations = observations(), .actions = continuous({-1}, {1}), .time_limit = 999};
  }

  Outcome step(Action action, std::span<float> observation, Random& /*random*/) override {
    const double throttle = action[0];
    drive(0.0015 * std::clamp(throttle, -1.0, 1.0), observation);
    const bool arrived = has_passed(0.45);
    // As in Gymnasium, fuel is charged for the throttle asked for, even beyond its range.
    return {.reward = (arrived ? 100 : 0) - 0.1 * throttle * throttle, .terminated = arrived};
  }
};

}  // namespace rung::rl::detail
