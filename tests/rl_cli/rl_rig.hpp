#pragma once

#include <string>

#include "cli/run_rig.hpp"
#include "cli/rung_command.hpp"

namespace rung::test {

/// Runs the real `rung` in a new directory.
class RlRig : public RunRig {
 protected:
  /// Small enough for a sanitizer.
  static constexpr const char* small_ppo =
      "{num_workers: 0, train_batch_size: 256, rollout_fragment_length: 256, num_sgd_iter: 2, "
      "sgd_minibatch_size: 64, lr: 0.003, model: {fcnet_hiddens: [16]}}";

  Captured rung(const Words& words) const { return run_rung(words, {.dir = dir_.path()}); }

  /// The flags may override any of it.
  Captured train(int iterations, const Words& flags = {}) const {
    Words words{
        "run",     "--run",       "PPO",
        "--env",   "CartPole-v1", "--config",
        small_ppo, "--stop",      "{training_iteration: " + std::to_string(iterations) + '}'};
    words.insert(words.end(), flags.begin(), flags.end());
    return rung(words);
  }

  /// What `rung eval --json` prints.
  Config evaluated(Words words) const {
    words.insert(words.begin(), {"eval", "--json"});
    const Captured ran = rung(words);
    EXPECT_TRUE(ended(ran, 0));
    return Config(value_from(ran.out));
  }
};

}  // namespace rung::test
