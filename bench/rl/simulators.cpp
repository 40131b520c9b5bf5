// The workloads of peers/bare_simulators.py and peers/sb3_simulators.py.

#include <atomic>
#include <numeric>
#include <span>
#include <vector>

#include "rl/environments/hosting.hpp"
#include "rl/training/actor_threads.hpp"
#include "timed_training.hpp"

namespace rung::bench {
namespace {

constexpr const char* ant = "AntBulletEnv-v0";
constexpr const char* pong = "PongNoFrameskip-v4";
constexpr std::size_t bridge_copies = 16;
constexpr std::int64_t bridge_rounds = 1200;

/// Copies that step together, with random actions.
class RandomPlayer {
 public:
  RandomPlayer(const char* env, const rl::detail::HostOptions& hosting, std::uint64_t seed)
      : simulators_(rl::detail::host_environment(rl::Catalog(), {.env = env}, hosting)),
        spec_(simulators_->spec()),
        all_(hosting.copies),
        actions_(all_.size() * spec_.actions.size()),
        observations_(all_.size() * spec_.observations.size()),
        outcomes_(all_.size()),
        lengths_(all_.size()),
        random_(seed) {
    std::iota(all_.begin(), all_.end(), 0);
    for (const std::size_t copy : all_) {
      reset(copy);
    }
  }

  /// Returns the steps of all copies.
  std::int64_t play(std::int64_t rounds) {
    const auto choices = static_cast<std::uint64_t>(spec_.actions.choices);
    for (std::int64_t round = 0; round < rounds; ++round) {
      for (float& action : actions_) {
        action = choices > 0 ? static_cast<float>(random_.below(choices))
                             : static_cast<float>(2 * random_.uniform() - 1);
      }
      simulators_->step(all_, actions_, observations_, outcomes_);
      for (const std::size_t copy : all_) {
        const bool is_late = ++lengths_[copy] == spec_.time_limit;
        if (is_late || outcomes_[copy].terminated || outcomes_[copy].truncated) {
          reset(copy);
        }
      }
    }
    return rounds * std::ssize(all_);
  }

 private:
  void reset(std::size_t copy) {
    const std::size_t size = spec_.observations.size();
    simulators_->reset(copy, random_.below(1'000'000),
                       std::span(observations_).subspan(copy * size, size));
    lengths_[copy] = 0;
  }

  std::unique_ptr<rl::VectorEnvironment> simulators_;
  rl::EnvironmentSpec spec_;
  std::vector<std::size_t> all_;
  std::vector<float> actions_, observations_;
  std::vector<rl::Outcome> outcomes_;
  std::vector<std::int64_t> lengths_;
  Random random_;
};

template <class Play>
void time_steps(benchmark::State& state, const Play& play) {
  while (state.KeepRunning()) {
    const Clock::time_point start = Clock::now();
    const std::int64_t steps = play();
    const double seconds = seconds_since(start);
    state.SetIterationTime(seconds);
    state.counters["steps_per_s"] = static_cast<double>(steps) / seconds;
  }
}

/// As PPO, A2C and DQN do.
void step_in_lockstep(benchmark::State& state, const char* env) {
  RandomPlayer player(env, {.copies = bridge_copies, .cpus = rl::detail::available_cpus()}, 0);
  time_steps(state, [&] { return player.play(scaled(bridge_rounds)); });
}

/// As the asynchronous algorithms do, with the lengths of BA3C's fragments and rounds.
void step_in_groups(benchmark::State& state, const char* env, std::size_t workers) {
  constexpr std::int64_t fragment = 5;
  constexpr std::int64_t steps_per_round = 6400;
  const rl::detail::HostOptions hosting{
      .copies = bridge_copies / workers,
      .cpus = std::max<std::size_t>(rl::detail::available_cpus() / workers, 1)};
  std::vector<RandomPlayer> players;
  while (players.size() < workers) {
    players.emplace_back(env, hosting, players.size());
  }
  rl::detail::ActorThreads actors(rl::detail::PooledThread::Role::Simulating, workers, nullptr);
  time_steps(state, [&] {
    const std::int64_t wanted = scaled(bridge_rounds) * std::int64_t{bridge_copies};
    std::atomic<std::int64_t> steps = 0;
    while (steps < wanted) {
      const std::int64_t goal = std::min(steps + steps_per_round, wanted);
      actors.run_round([&] { return steps < goal; },
                       [&](std::size_t actor) { steps += players[actor].play(fragment); });
    }
    return steps.load();
  });
}

void bridge_ant(benchmark::State& state) { step_in_lockstep(state, ant); }
void bridge_pong(benchmark::State& state) { step_in_lockstep(state, pong); }
void bridge_pong_2_workers(benchmark::State& state) { step_in_groups(state, pong, 2); }
void bridge_pong_4_workers(benchmark::State& state) { step_in_groups(state, pong, 4); }

Config zoo_ppo(const char* env, int copies, int fragment, int minibatch, int epochs) {
  return plain_ppo({{"env", env},
                    {"seed", 0},
                    {"num_workers", 0},
                    {"num_envs_per_worker", copies},
                    {"train_batch_size", copies * fragment},
                    {"grad_clip", 0.5},
                    {"optimizer_config", {{"epsilon", 1e-5}}}},
                   minibatch, epochs);
}

void ppo_ant(benchmark::State& state) {
  train(state, "PPO",
        joined(zoo_ppo(ant, 16, 512, 128, 20), {{"lr", 3e-5},
                                                {"lambda", 0.9},
                                                {"clip_param", 0.4},
                                                {"init_logstd", -1},
                                                {"observation_filter", "MeanStdFilter"},
                                                {"reward_filter", "ReturnStdFilter"},
                                                {"model",
                                                 {{"fcnet_hiddens", std::vector{256, 256}},
                                                  {"fcnet_activation", "relu"},
                                                  {"free_log_std", true}}}}),
        scaled(24'576), {.cpus_each = cpus});
}

void ppo_pong(benchmark::State& state) {
  const auto layer = [](int channels, int kernel, int stride) {
    return Value::list({channels, kernel, stride, "valid"});
  };
  const Value nature = Value::list({layer(32, 8, 4), layer(64, 4, 2), layer(64, 3, 1)});
  train(state, "PPO",
        joined(zoo_ppo(pong, 8, 128, 256, 4), {{"lr", 2.5e-4},
                                               {"clip_param", 0.1},
                                               {"entropy_coeff", 0.01},
                                               {"model",
                                                {{"conv_filters", nature},
                                                 {"post_fcnet_hiddens", std::vector{512}},
                                                 {"vf_share_layers", true}}}}),
        scaled(6144), {.cpus_each = cpus});
}

BENCHMARK(bridge_ant)->Apply(once);
BENCHMARK(bridge_pong)->Apply(once);
BENCHMARK(bridge_pong_2_workers)->Apply(once);
BENCHMARK(bridge_pong_4_workers)->Apply(once);
BENCHMARK(ppo_ant)->Apply(once);
BENCHMARK(ppo_pong)->Apply(once);

}  // namespace
}  // namespace rung::bench
