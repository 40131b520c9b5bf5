#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

#include "rl/environments/control_task.hpp"

namespace rung::rl::detail {

/// Two hanging links with a motor at the elbow, whose tip must rise a link's length above the
/// shoulder. The state is the shoulder's angle from hanging, the elbow's from straight, and their
/// rates. Each link has unit mass, length and inertia, and its weight at its middle.
class Acrobot final : public ControlTask<4> {
 public:
  EnvironmentSpec spec() const override {
    return {.observations = symmetric_box({1, 1, 1, 1, static_cast<float>(top_shoulder_rate),
                                           static_cast<float>(top_elbow_rate)}),
            .actions = discrete(3),
            .time_limit = 500};
  }

  void reset(std::span<float> observation, Random& random) override {
    for (double& part : state_) {
      part = draw_within(0.1, random);
    }
    observe(observation);
  }

  Outcome step(Action action, std::span<float> observation, Random& /*random*/) override {
    state_ = runge_kutta_step(state_, checked_choice(action, 3) - 1);
    auto& [shoulder, elbow, shoulder_rate, elbow_rate] = state_;
    shoulder = wrapped(shoulder);
    elbow = wrapped(elbow);
    shoulder_rate = std::clamp(shoulder_rate, -top_shoulder_rate, top_shoulder_rate);
    elbow_rate = std::clamp(elbow_rate, -top_elbow_rate, top_elbow_rate);
    observe(observation);

    const double tip_height = -std::cos(shoulder) - std::cos(shoulder + elbow);
    const bool risen = tip_height > 1;
    return {.reward = risen ? 0.0 : -1.0, .terminated = risen};
  }

  Image render() override {
    const double upper = state_[0];
    const double lower = upper + state_[1];
    const Canvas::Point elbow{std::sin(upper), -std::cos(upper)};
    Canvas canvas({}, 2.2);
    canvas.stroke({-2.2, 1}, {2.2, 1}, 0.03, Canvas::ink);
    canvas.stroke({}, elbow, 0.18, Canvas::blue);
    canvas.stroke(elbow, {elbow.x + std::sin(lower), elbow.y - std::cos(lower)}, 0.18,
                  Canvas::orange);
    return canvas.image();
  }

 private:
  static constexpr double seconds = 0.2;
  static constexpr double gravity = 9.8;
  static constexpr double top_shoulder_rate = 4 * pi;
  static constexpr double top_elbow_rate = 9 * pi;

  /// Solves mass matrix * accelerations = torques, which is two equations.
  static State slope(const State& state, double motor) {
    const auto [shoulder, elbow, shoulder_rate, elbow_rate] = state;
    const double elbow_cosine = std::cos(elbow);
    const double coriolis = std::sin(elbow) / 2;

    const double shoulder_mass = 3.5 + elbow_cosine;
    const double elbow_mass = 1.25;
    const double shared_mass = elbow_mass + elbow_cosine / 2;

    const double forearm_weight = gravity / 2 * std::sin(shoulder + elbow);
    const double shoulder_torque = coriolis * elbow_rate * (elbow_rate + 2 * shoulder_rate) -
                                   1.5 * gravity * std::sin(shoulder) - forearm_weight;
    const double elbow_torque = motor - coriolis * shoulder_rate * shoulder_rate - forearm_weight;

    const double determinant = shoulder_mass * elbow_mass - shared_mass * shared_mass;
    return {shoulder_rate, elbow_rate,
            (elbow_mass * shoulder_torque - shared_mass * elbow_torque) / determinant,
            (shoulder_mass * elbow_torque - shared_mass * shoulder_torque) / determinant};
  }

  static State moved(State state, const State& direction, double time) {
    for (std::size_t i = 0; i < state.size(); ++i) {
      state[i] += time * direction[i];
    }
    return state;
  }

  static State runge_kutta_step(State state, double motor) {
    const State first = slope(state, motor);
    const State second = slope(moved(state, first, seconds / 2), motor);
    const State third = slope(moved(state, second, seconds / 2), motor);
    const State fourth = slope(moved(state, third, seconds), motor);
    for (std::size_t i = 0; i < state.size(); ++i) {
      state[i] += seconds / 6 * (first[i] + 2 * (second[i] + third[i]) + fourth[i]);
    }
    return state;
  }

  void observe(std::span<float> observation) const {
    const auto [shoulder, elbow, shoulder_rate, elbow_rate] = state_;
    show(std::array{std::cos(shoulder), std::sin(shoulder), std::cos(elbow), std::sin(elbow),
                    shoulder_rate, elbow_rate},
         observation);
  }
};

}  // namespace rung::rl::detail
