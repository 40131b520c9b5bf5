// The workloads of peers/bare_simulators.py and peers/sb3_simulators.py.

#include <numeric>
#include <span>
#include <vector>

#include "timed_training.hpp"

namespace rung::bench {
namespace {

constexpr const char* ant = "AntBulletEnv-v0";
constexpr const char* pong = "PongNoFrameskip-v4";

void step_at_random(benchmark::State& state, const char* env, std::size_t copies,
                    std::int64_t rounds) {
  const auto simulators = rl::Catalog().make_environment(env, copies);
  const rl::EnvironmentSpec spec = simulators->spec();
  const std::size_t size = spec.observations.size();
  std::vector<std::size_t> all(copies);
  std::iota(all.begin(), all.end(), 0);
  std::vector<float> actions(copies * spec.actions.size());
  std::vector<float> observations(copies * size);
  std::vector<rl::Outcome> outcomes(copies);
  std::vector<std::int64_t> lengths(copies);
  Random random(0);
  const auto reset = [&](std::size_t copy) {
    simulators->reset(copy, random.below(1'000'000),
                      std::span(observations).subspan(copy * size, size));
    lengths[copy] = 0;
  };
  std::ranges::for_each(all, reset);
  while (state.KeepRunning()) {
    const Clock::time_point start = Clock::now();
    for (std::int64_t round = 0; round < rounds; ++round) {
      for (float& action : actions) {
        const auto choices = static_cast<std::uint64_t>(spec.actions.choices);
        action = choices > 0 ? static_cast<float>(random.below(choices))
                             : static_cast<float>(2 * random.uniform() - 1);
      }
      simulators->step(all, actions, observations, outcomes);
      for (const std::size_t copy : all) {
        const bool is_late = ++lengths[copy] == spec.time_limit;
        if (is_late || outcomes[copy].terminated || outcomes[copy].truncated) {
          reset(copy);
        }
      }
    }
    const double seconds = seconds_since(start);
    state.SetIterationTime(seconds);
    state.counters["steps_per_s"] = static_cast<double>(rounds * std::ssize(all)) / seconds;
  }
}

void bridge_ant(benchmark::State& state) { step_at_random(state, ant, 16, scaled(1200)); }
void bridge_pong(benchmark::State& state) { step_at_random(state, pong, 16, scaled(1200)); }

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
BENCHMARK(ppo_ant)->Apply(once);
BENCHMARK(ppo_pong)->Apply(once);

}  // namespace
}  // namespace rung::bench
