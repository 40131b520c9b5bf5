// How cost and memory grow with a stored run. Log files are off, since the file system's own cost
// for 100,000 directories would hide rung's.

#include "harness.hpp"
#include "rung/schedulers/async_hyperband.hpp"
#include "rung/schedulers/median_stopping.hpp"
#include "rung/searchers/random_search.hpp"

namespace rung::bench {
namespace {

void run_curves(benchmark::State& state, const AnyScheduler& scheduler, int steps) {
  const auto curve = [](const Config& config, Trial& trial) {
    const auto x = config.get<double>("x");
    for (int step = 1; trial.report({{"loss", x + (1.0 / step)}}); ++step) {
    }
  };
  while (state.KeepRunning()) {
    run_stored(state, {.trainable = curve,
                       .space = {{"x", uniform(0, 1)}},
                       .objective = minimize("loss"),
                       .num_samples = scaled(state.range(0)),
                       .scheduler = scheduler,
                       .searcher = RandomSearch(),
                       .stop = {.at_least = {{"training_iteration", steps}}},
                       .storage = {.logs = LogOptions::none()}});
  }
}

void fifo(benchmark::State& state) { run_curves(state, Fifo(), 10); }

void asha(benchmark::State& state) {
  run_curves(state, AsyncHyperBand({.max_t = 10, .reduction_factor = 3}), 10);
}

void median(benchmark::State& state) {
  run_curves(state, MedianStopping({.time_attr = "training_iteration", .grace_period = 1}), 10);
}

/// Times from a clock never recur, so this takes the rule's other path.
void median_seconds(benchmark::State& state) {
  run_curves(state, MedianStopping({.grace_period = 0}), 10);
}

void long_trials(benchmark::State& state) { run_curves(state, Fifo(), 1000); }

BENCHMARK(fifo)->Arg(10'000)->Arg(100'000)->Apply(once);
BENCHMARK(asha)->Arg(10'000)->Arg(100'000)->Apply(once);
BENCHMARK(median)->Arg(10'000)->Arg(100'000)->Apply(once);
BENCHMARK(median_seconds)->Arg(10'000)->Arg(100'000)->Apply(once);
BENCHMARK(long_trials)->Arg(1000)->Apply(once);

}  // namespace
}  // namespace rung::bench
