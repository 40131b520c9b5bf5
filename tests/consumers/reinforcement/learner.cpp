#include <iostream>
#include <rung/rl.hpp>
#include <rung/rung.hpp>

int main() {
  try {
    const rung::Analysis analysis =
        rung::run({.trainable = rung::rl::trainable("PPO"),
                   .space = {{"env", "CartPole-v1"}, {"num_sgd_iter", 1}},
                   .objective = rung::maximize("episode_reward_mean"),
                   .stop = {.at_least = {{"training_iteration", 1}}}});
    std::cout << analysis.best().last_result.at("timesteps_total") << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
