// The workloads of peers/optuna_study.py: functions, random search and no log files.

#include "harness.hpp"
#include "rung/schedulers/async_hyperband.hpp"
#include "rung/searchers/random_search.hpp"
#include "rung/study.hpp"
#include "sphere.hpp"

namespace rung::bench {
namespace {

constexpr std::int64_t trials = 1000;

void learning_curve(const Config& config, Trial& trial) {
  const auto x = config.get<double>("x");
  for (int step = 1; trial.report({{"loss", x + (1.0 / step)}}); ++step) {
  }
}

void stored_results(benchmark::State& state) {
  while (state.KeepRunning()) {
    run_stored(state, {.trainable = learning_curve,
                       .space = {{"x", uniform(0, 1)}},
                       .objective = minimize("loss"),
                       .num_samples = scaled(trials),
                       .scheduler = AsyncHyperBand({.max_t = 81, .reduction_factor = 3}),
                       .searcher = RandomSearch(),
                       .storage = {.logs = LogOptions::none()}});
  }
}

void stored_trials(benchmark::State& state) {
  while (state.KeepRunning()) {
    run_stored(state, {.trainable = sphere,
                       .space = ten_floats(),
                       .objective = minimize("loss"),
                       .num_samples = scaled(trials),
                       .searcher = RandomSearch(),
                       .storage = {.logs = LogOptions::none()}});
  }
}

void ask_tell(benchmark::State& state) {
  while (state.KeepRunning()) {
    Study study({.space = ten_floats(),
                 .objective = minimize("loss"),
                 .num_samples = scaled(trials),
                 .searcher = RandomSearch()});
    const Clock::time_point start = Clock::now();
    while (const auto trial = study.ask()) {
      study.tell(trial->id, sphere(trial->config));
    }
    const double seconds = seconds_since(start);
    const Progress progress = study.progress();
    record(state, {.seconds = seconds, .trials = progress.terminated, .results = progress.results});
  }
}

BENCHMARK(stored_results)->Apply(once);
BENCHMARK(stored_trials)->Apply(once);
BENCHMARK(ask_tell)->Apply(once);

}  // namespace
}  // namespace rung::bench
