// How many workers one driver keeps busy: real ones on Slurm, and more on the simulated clock.

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "harness.hpp"
#include "rung/random.hpp"
#include "tools/conformance/rehearsal.hpp"

namespace rung::bench {
namespace {

constexpr double steps_of_a_trial = 15;
constexpr std::int64_t trials_of_a_worker = 5;

/// Steps of one length would line up behind the driver once, and then never meet again.
double step_seconds(Random& random) { return 0.9 + 0.2 * random.uniform(); }

double monotonic_seconds() { return seconds_since(Clock::time_point()); }

class Nap : public Trainable {
 public:
  void setup(const Config& /*config*/) override { random_ = Random(trial().seed()); }

  Result step() override {
    const double began = monotonic_seconds();
    std::this_thread::sleep_for(std::chrono::duration<double>(step_seconds(random_)));
    return {{"began", began}, {"ended", monotonic_seconds()}};
  }

 private:
  Random random_{0};
};

/// The share of the time that steps fill, from when the last worker begins its first step to when
/// the last trial begins. Before and after, it is not the driver that workers wait for.
class Occupancy {
 public:
  void add(double began, double ended) { steps_.emplace_back(began, ended); }

  double percent(std::int64_t workers, double from, double to) const {
    if (from >= to) {
      throw std::runtime_error("the trials ran out before all workers had started");
    }
    double busy = 0;
    for (const auto& [began, ended] : steps_) {
      busy += std::clamp(ended, from, to) - std::clamp(began, from, to);
    }
    return 100 * busy / (static_cast<double>(workers) * (to - from));
  }

 private:
  std::vector<std::pair<double, double>> steps_;
};

double own_cpu_seconds() {
  timespec used{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return static_cast<double>(used.tv_sec) + 1e-9 * static_cast<double>(used.tv_nsec);
}

/// Of all processes below this one, with shared pages counted once.
double descendants_mib(const std::string& pid) {
  double mib = 0;
  std::error_code gone;
  for (const auto& task : std::filesystem::directory_iterator("/proc/" + pid + "/task", gone)) {
    std::ifstream children(task.path() / "children");
    for (std::string child; children >> child;) {
      mib += mib_in("/proc/" + child + "/smaps_rollup", "Pss:") + descendants_mib(child);
    }
  }
  return mib;
}

/// All workers share this machine's clock.
struct Watch : Callback {
  struct Mark {
    double time = 0;
    double cpu_seconds = 0;
    std::int64_t events = 0;
  };

  explicit Watch(std::int64_t count) : workers(count) {}

  void on_result(RunContext& /*run*/, const TrialInfo& /*trial*/, const Result& result) override {
    const auto began = result.get<double>("began");
    occupancy.add(began, result.get<double>("ended"));
    ++events;
    if (pids.insert(result.get<std::int64_t>("pid")).second) {
      from = {.time = began, .cpu_seconds = own_cpu_seconds(), .events = events};
    }
  }

  void on_trial_start(RunContext& /*run*/, const TrialInfo& /*trial*/) override {
    ++events;
    if (++started == workers * trials_of_a_worker) {
      to = {.time = monotonic_seconds(), .cpu_seconds = own_cpu_seconds(), .events = events};
      helpers_mib = descendants_mib(std::to_string(::getpid()));
    }
  }

  std::int64_t workers;
  std::int64_t started = 0;
  std::int64_t events = 0;
  std::set<std::int64_t> pids;
  Occupancy occupancy;
  Mark from;
  Mark to;
  double helpers_mib = 0;
};

Experiment naps(std::int64_t workers) {
  return {.trainable = registry().trainable("Nap"),
          .num_samples = workers * trials_of_a_worker,
          .stop = {.at_least = {{"training_iteration", steps_of_a_trial}}}};
}

/// Needs an allocation, whose nodes it overbooks.
void sleeping_workers(benchmark::State& state) {
  while (state.KeepRunning()) {
    const std::int64_t workers = scaled(200);
    const auto watch = std::make_shared<Watch>(workers);
    Experiment experiment = naps(workers);
    experiment.execution = {.executor = Executor::Slurm,
                            .pool = ResourcePool({.cpu = static_cast<double>(workers)}),
                            .max_concurrent = static_cast<int>(workers)};
    experiment.callbacks = {watch};
    run_stored(state, std::move(experiment));
    if (std::ssize(watch->pids) != workers) {
      throw std::runtime_error(std::to_string(watch->pids.size()) + " workers took part");
    }
    state.counters["busy_percent"] =
        watch->occupancy.percent(workers, watch->from.time, watch->to.time);
    state.counters["event_us"] = 1e6 * (watch->to.cpu_seconds - watch->from.cpu_seconds) /
                                 static_cast<double>(watch->to.events - watch->from.events);
    state.counters["helpers_mib"] = watch->helpers_mib;
  }
}

/// Each event keeps the driver from all others for `RUNG_BENCH_EVENT_US`.
void simulated_workers(benchmark::State& state) {
  const char* const event_us = secure_getenv("RUNG_BENCH_EVENT_US");
  if (event_us == nullptr) {
    throw std::runtime_error("RUNG_BENCH_EVENT_US is not set; use scripts/bench-cluster");
  }
  while (state.KeepRunning()) {
    const Clock::time_point start = Clock::now();
    const std::int64_t workers = state.range(0);
    detail::Engine engine(detail::simulated_plan(naps(workers), {}));
    Random random(0);
    Occupancy occupancy;
    std::vector<double> starts;
    std::optional<detail::Simulation> simulation;
    const auto workload = [&](const TrialInfo&, std::int64_t step, const detail::Totals&) {
      const double now = simulation->now();
      const double seconds = step_seconds(random);
      occupancy.add(now, now + seconds);
      if (step == 0) {
        starts.push_back(now);
      }
      return detail::SimulatedStep{.seconds = seconds};
    };
    simulation.emplace(engine, workload, workers, [](detail::Batch& batch) {
      batch.clear();
      return true;
    });
    simulation->charge(1e-6 * std::stod(event_us));
    simulation->run();
    state.SetIterationTime(seconds_since(start));
    state.counters["busy_percent"] =
        occupancy.percent(workers, starts.at(static_cast<std::size_t>(workers - 1)), starts.back());
  }
}

BENCHMARK(sleeping_workers)->Apply(once);
BENCHMARK(simulated_workers)->Apply(once)->Arg(1000)->Arg(2000)->Arg(3000)->Arg(4096);

}  // namespace

Registry registry() {
  Registry all;
  all.add_trainable("Nap", trainable<Nap>());
  return all;
}

}  // namespace rung::bench
