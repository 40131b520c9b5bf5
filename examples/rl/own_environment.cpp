// PPO learns an environment of your own: steer a point on a line to 0.

#include <algorithm>
#include <cmath>
#include <iostream>
#include <rung/rl.hpp>
#include <rung/rung.hpp>

namespace rl = rung::rl;

namespace {

class Homing final : public rl::Environment {
 public:
  rl::EnvironmentSpec spec() const override {
    return {rl::box({-1}, {1}), rl::continuous({-0.2F}, {0.2F}), /*time_limit=*/20};
  }
  void reset(std::span<float> observation, rung::Random& random) override {
    observation[0] = place_ = static_cast<float>(2 * random.uniform() - 1);
  }
  rl::Outcome step(rl::Action push, std::span<float> observation,
                   rung::Random& /*random*/) override {
    observation[0] = place_ = std::clamp(place_ + push[0], -1.0F, 1.0F);
    return {.reward = -std::abs(place_)};
  }

 private:
  float place_ = 0;
};

}  // namespace

int main() try {
  const rung::Analysis analysis = rung::run({
      .trainable = rl::trainable("PPO", rl::Catalog().add_environment<Homing>("Homing")),
      .space = {{"env", "Homing"}, {"lr", 1e-3}, {"model/fcnet_hiddens", std::vector{32}}},
      .stop = {.at_least = {{"timesteps_total", 40'000}}},
      .checkpoints = {.at_end = true},
  });
  rl::Policy policy(analysis.trial(0).checkpoints.back().path);
  std::cout << "reward: " << analysis.trial(0).last_result.at("episode_reward_mean") << '\n'
            << "push at 0.9: " << policy.act(std::vector{0.9F})[0] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
