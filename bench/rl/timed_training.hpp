#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <set>
#include <string>

#include "../harness.hpp"
#include "rung/error.hpp"
#include "rung/rl/catalog.hpp"

namespace rung::bench {

struct Watch : Callback {
  void on_result(RunContext& /*run*/, const TrialInfo& trial, const Result& result) override {
    last = result;
    training.insert(trial.name);
    most_at_once = std::max(most_at_once, std::ssize(training));
  }
  void on_trial_end(RunContext& /*run*/, const TrialInfo& trial) override {
    training.erase(trial.name);
  }

  Result last;
  std::set<std::string> training;
  std::int64_t most_at_once = 0;
};

inline Config joined(Config config, const Config& more) {
  for (const Field& field : more.to_value().fields()) {
    config = config.with(field.key, field.value);
  }
  return config;
}

/// The peers' PPO has neither a KL penalty nor a cap on the value loss.
inline Config plain_ppo(const Config& networks, int minibatch, int epochs) {
  return joined(networks, {{"sgd_minibatch_size", minibatch},
                           {"num_sgd_iter", epochs},
                           {"lambda", 0.95},
                           {"clip_param", 0.2},
                           {"kl_coeff", 0},
                           {"vf_clip_param", 1e30},
                           {"vf_loss_coeff", 0.5}});
}

struct Sharing {
  std::int64_t trials = 1;
  double cpus_each = 1.0 / 16;
};

inline void train(benchmark::State& state, const char* algorithm, const Config& config,
                  std::int64_t steps, Sharing sharing = {}) {
  while (state.KeepRunning()) {
    const auto watch = std::make_shared<Watch>();
    const Work work =
        run_stored(state, {.trainable = rl::trainable(algorithm),
                           .space = Space(config.to_value()),
                           .num_samples = sharing.trials,
                           .stop = {.at_least = {{"timesteps_total", static_cast<double>(steps)}}},
                           .resources = {.cpu = sharing.cpus_each},
                           .callbacks = {watch}});
    if (watch->most_at_once != sharing.trials) {
      throw Error("only " + std::to_string(watch->most_at_once) + " trials trained at once");
    }
    const auto taken = watch->last.get<double>("timesteps_total");
    state.counters["steps_per_s"] = taken / work.seconds;
    state.counters["started_steps_per_s"] = taken / watch->last.get<double>("time_total_s");
    state.counters["reward"] = watch->last.get<double>("episode_reward_mean");
  }
}

}  // namespace rung::bench
