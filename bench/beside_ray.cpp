// The workloads of peers/ray_tune.py: a class trainable, the default log files and one callback.

#include <cmath>
#include <cstdint>
#include <memory>
#include <numbers>
#include <optional>
#include <utility>
#include <vector>

#include "harness.hpp"
#include "rung/schedulers/async_hyperband.hpp"

namespace rung::bench {
namespace {

/// Keeps a core busy for `step_s` seconds a step.
class Spin : public Trainable {
 public:
  void setup(const Config& config) override {
    x_ = config.get<double>("x");
    step_s_ = config.get<double>("step_s");
  }

  Result step() override {
    const Clock::time_point start = Clock::now();
    while (seconds_since(start) < step_s_) {
    }
    const double loss = x_ + (1 / static_cast<double>(trial().iteration() + 1));
    return {{"loss", loss}, {"busy_s", seconds_since(start)}};
  }

 private:
  double x_ = 0;
  double step_s_ = 0;
};

struct Tally : Callback {
  void on_result(RunContext& /*run*/, const TrialInfo& /*trial*/, const Result& result) override {
    if (!first_result_at) {
      first_result_at = seconds_since(Clock::time_point());
    }
    busy_s += result.get<double>("busy_s");
  }

  /// On the system's monotonic clock, which the process that launched this one can read too.
  std::optional<double> first_result_at;
  double busy_s = 0;
};

/// Steps of the golden ratio scatter `x` over [0, 1), with the same values in C++ and in Python.
Space spread(std::int64_t trials, double step_s) {
  std::vector<double> xs;
  for (std::int64_t trial = 1; trial <= trials; ++trial) {
    xs.push_back(std::fmod(static_cast<double>(trial) * std::numbers::phi, 1));
  }
  return {{"x", grid(xs)}, {"step_s", step_s}};
}

void spin(benchmark::State& state, const Space& space, std::int64_t max_steps,
          Executor executor = Executor::Threads, const AnyScheduler& scheduler = Fifo()) {
  while (state.KeepRunning()) {
    const auto tally = std::make_shared<Tally>();
    Experiment experiment{
        .trainable = registry().trainable("Spin"),
        .space = space,
        .objective = minimize("loss"),
        .scheduler = scheduler,
        .stop = {.at_least = {{"training_iteration", static_cast<double>(max_steps)}}},
        .execution = {.executor = executor},
        .callbacks = {tally}};
    const Work work = run_stored(state, std::move(experiment));
    state.counters["busy_percent"] = 100 * tally->busy_s / (cpus * work.seconds);
    state.counters["first_result_at"] = tally->first_result_at.value();
  }
}

void logged_results(benchmark::State& state) { spin(state, spread(cpus, 0), scaled(3000)); }

void logged_trials(benchmark::State& state) { spin(state, spread(scaled(200), 0), 1); }

void worker_results(benchmark::State& state) {
  spin(state, spread(cpus, 0), scaled(3000), Executor::Processes);
}

void worker_trials(benchmark::State& state) {
  spin(state, spread(scaled(200), 0), 1, Executor::Processes);
}

/// Enough trials that one long trial running alone at the end does not decide the figure.
void busy_cores(benchmark::State& state) {
  spin(state, spread(scaled(400), 0.01), 81, Executor::Threads,
       AsyncHyperBand({.max_t = 81, .reduction_factor = 3}));
}

void startup(benchmark::State& state) { spin(state, spread(cpus, 0), 1); }

BENCHMARK(logged_results)->Apply(once);
BENCHMARK(logged_trials)->Apply(once);
BENCHMARK(worker_results)->Apply(once);
BENCHMARK(worker_trials)->Apply(once);
BENCHMARK(busy_cores)->Apply(once);
BENCHMARK(startup)->Apply(once);

}  // namespace

Registry registry() {
  Registry all;
  all.add_trainable("Spin", trainable<Spin>());
  return all;
}

}  // namespace rung::bench
