// The workloads of peers/search_speed.py, how TPE scales, and the scheduler bench's own speed.

#include <cmath>

#include "harness.hpp"
#include "rung/rung.hpp"
#include "rung/simulate.hpp"
#include "sphere.hpp"

namespace rung::bench {
namespace {

/// Asks and tells for `timed` trials, after `untimed` others.
void search(benchmark::State& state, const AnySearcher& searcher, std::int64_t untimed,
            std::int64_t timed) {
  while (state.KeepRunning()) {
    Study study({.space = ten_floats(),
                 .objective = minimize("loss"),
                 .num_samples = untimed + timed,
                 .searcher = searcher});
    Clock::time_point start = Clock::now();
    while (const auto trial = study.ask()) {
      study.tell(trial->id, sphere(trial->config));
      start = trial->id + 1 == untimed ? Clock::now() : start;
    }
    record(state, {.seconds = seconds_since(start), .trials = timed, .results = timed});
  }
}

void tpe_trials(benchmark::State& state) { search(state, Tpe(), 0, scaled(1000)); }
void auto_trials(benchmark::State& state) { search(state, AutoSearch(), 0, scaled(10'000)); }
void tpe_after(benchmark::State& state) {
  search(state, Tpe(), scaled(state.range()), scaled(100));
}

/// Enough to hold its share of the fits, which are not made for every suggestion.
void gp_after(benchmark::State& state) {
  search(state, GaussianProcess({.n_initial_points = static_cast<int>(scaled(180))}), scaled(187),
         scaled(26));
}

void simulated(benchmark::State& state, const AnyScheduler& scheduler) {
  constexpr int steps = 27;
  constexpr int repeats = 4;
  Random random(0);
  std::vector<RecordedConfig> configs(static_cast<std::size_t>(scaled(30'000)));
  for (RecordedConfig& config : configs) {
    Curve& curve = config.curves.emplace_back();
    const double height = random.uniform();
    for (int step = 1; step <= steps; ++step) {
      curve.results.push_back({{"loss", height + random.uniform() / step}});
      curve.seconds.push_back(0.5 + random.uniform());
    }
  }
  while (state.KeepRunning()) {
    const Clock::time_point start = Clock::now();
    const SimulationReport report =
        simulate(scheduler, configs,
                 {.objective = minimize("loss"), .workers = state.range(), .repeats = repeats});
    record(state, {.seconds = seconds_since(start),
                   .trials = repeats * std::ssize(configs),
                   .results = std::llround(repeats * report.cost.mean)});
  }
}

void simulate_fifo(benchmark::State& state) { simulated(state, Fifo()); }
void simulate_median(benchmark::State& state) {
  simulated(state, MedianStopping({.time_attr = "training_iteration", .grace_period = 1}));
}
void simulate_asha(benchmark::State& state) {
  simulated(state, AsyncHyperBand({.max_t = 27, .reduction_factor = 3}));
}
void simulate_promoting(benchmark::State& state) {
  simulated(state, PromotingHyperBand({.max_t = 27, .reduction_factor = 3}));
}
void simulate_hyperband(benchmark::State& state) { simulated(state, HyperBand({.max_t = 27})); }

void one_and_many_workers(benchmark::internal::Benchmark* benchmark) {
  once(benchmark->Arg(1)->Arg(10'000));
}

BENCHMARK(tpe_trials)->Apply(once);
BENCHMARK(auto_trials)->Apply(once);
BENCHMARK(tpe_after)->Arg(1000)->Arg(10'000)->Arg(20'000)->Arg(40'000)->Apply(once);
BENCHMARK(gp_after)->Apply(once);
BENCHMARK(simulate_fifo)->Apply(one_and_many_workers);
BENCHMARK(simulate_median)->Apply(one_and_many_workers);
BENCHMARK(simulate_asha)->Apply(one_and_many_workers);
BENCHMARK(simulate_promoting)->Apply(one_and_many_workers);
BENCHMARK(simulate_hyperband)->Apply(one_and_many_workers);

}  // namespace
}  // namespace rung::bench
