#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "rl/environments/control_task.hpp"

namespace rung::rl::detail {

/// A pole balanced on a cart that is pushed left or right. The state is the cart's position and
/// speed, then the pole's angle from upright and its rate.
class CartPole final : public ControlTask<4> {
 public:
  struct Options {
    std::int64_t time_limit = 0;
    /// Pays -1 for failing and nothing else, in place of 1 for every step.
    bool sutton_barto_reward = false;
  };

  explicit CartPole(Options options) : options_(options) {}

  EnvironmentSpec spec() const override {
    constexpr float any = std::numeric_limits<float>::infinity();
    return {.observations = symmetric_box(
                {static_cast<float>(2 * track_end), any, static_cast<float>(2 * fallen), any}),
            .actions = discrete(2),
            .time_limit = options_.time_limit,
            .steps_per_second = 1 / seconds};
  }

  void reset(std::span<float> observation, Random& random) override {
    for (double& part : state_) {
      part = draw_within(0.05, random);
    }
    show(state_, observation);
  }

  Outcome step(Action action, std::span<float> observation, Random& /*random*/) override {
    auto& [position, speed, angle, rate] = state_;
    const double force = checked_choice(action, 2) == 1 ? push : -push;
    const double sine = std::sin(angle);
    const double cosine = std::cos(angle);

    // The pole's reaction couples the two accelerations; `drive` is the cart's without it.
    const double drive = force / total_mass + pole_share * half_pole * rate * rate * sine;
    const double turning =
        (gravity * sine - drive * cosine) / (half_pole * (4.0 / 3 - pole_share * cosine * cosine));
    const double acceleration = drive - pole_share * half_pole * turning * cosine;

    position += seconds * speed;
    speed += seconds * acceleration;
    angle += seconds * rate;
    rate += seconds * turning;
    show(state_, observation);

    const bool failed = std::abs(position) > track_end || std::abs(angle) > fallen;
    const double penalty = failed ? -1 : 0;
    return {.reward = options_.sutton_barto_reward ? penalty : 1, .terminated = failed};
  }

  Image render() override {
    const auto [position, speed, angle, rate] = state_;
    Canvas canvas({0, 0.5}, track_end + 0.3);
    canvas.stroke({-track_end, 0}, {track_end, 0}, 0.03, Canvas::ink);
    canvas.stroke({position - 0.15, 0}, {position + 0.15, 0}, 0.25, Canvas::blue);
    canvas.stroke({position, 0}, {position + std::sin(angle), std::cos(angle)}, 0.08,
                  Canvas::orange);
    return canvas.image();
  }

 private:
  static constexpr double seconds = 0.02;
  static constexpr double gravity = 9.8;
  static constexpr double push = 10;
  static constexpr double total_mass = 1.1;
  static constexpr double pole_share = 0.1 / total_mass;
  static constexpr double half_pole = 0.5;
  static constexpr double track_end = 2.4;
  static constexpr double fallen = 12 * pi / 180;

  Options options_;
};

}  // namespace rung::rl::detail
